#include "client/remote/slurm_countable.h"

#include <algorithm>

#include "base/format.h"
#include "model/site_resources.h"

namespace berth::remote::slurm_text {
namespace {

bool can_be_declared(const std::string& name) {
    return is_countable_name(name) && !is_built_in_resource(name) && name != kScratch;
}

// A site has one number of shards for all its cards. The least keeps each shard at least as large.
void carry_shards(std::int64_t on_node, const DeclaredNode& node, Import& import) {
    const int cards = node.gpus.value_or(DeclaredGpus{}).count;
    if (cards == 0 || on_node < cards) {
        import.note("the shards of a node that has fewer of them than GPUs");
        return;
    }

    const auto each = static_cast<int>(std::min<std::int64_t>(on_node / cards, 1000));
    int& shards = import.gpu_sharing.shards;
    if (shards != 0 && shards != each)
        import.note("that cards differ in their shards: here all have the smallest number");
    shards = shards == 0 ? each : std::min(shards, each);
}

// Returns false for what a site file cannot hold.
bool carry_count(const NamedResource& resource, DeclaredNode& node, Import& import) {
    const std::string& name = resource.name;
    const std::optional<std::int64_t> count = as_count(resource);
    const std::optional<std::int64_t> amount = count ? count : as_size(resource);
    if (!can_be_declared(name) || import.licenses.contains(name) || !amount) return false;

    const auto has_it = [&](const DeclaredNode& other) { return other.counts.contains(name); };
    const bool is_known = has_it(node) || std::ranges::any_of(import.nodes, has_it);
    const bool is_size = !count;
    const std::int64_t total = *amount + (has_it(node) ? node.counts.at(name) : 0);
    if ((is_known && is_among(name, import.sized_counts) != is_size) ||
        (!is_size && total > kMaxCount))
        return false;

    if (is_size && !is_known) import.sized_counts.push_back(name);
    node.counts[name] = total;
    return true;
}

// "fpga:xilinx:2", "lscratch:800G" or "shard:8".
void carry_gres_item(std::string_view item, DeclaredNode& node, Import& import) {
    const Strings parts = items(lower(item), ":");
    const bool has_amount = parts.size() > 1 && is_digit(parts.back().front());
    const NamedResource resource{.name = parts.front(), .amount = has_amount ? parts.back() : "1"};
    if (resource.name == "shard") {
        carry_shards(as_count(resource).value_or(0), node, import);
    } else if (resource.name == "mps") {
        import.gpu_sharing.mps = true;
        import.note(
            "the MPS daemon, and the nodes' counts of mps: here mps:N is N per cent of a card's "
            "memory");
    } else if (is_among("no_consume", parts) || !carry_count(resource, node, import)) {
        import.note("the resource " + resource.name);
    } else if (parts.size() > (has_amount ? 2U : 1U)) {
        import.note("the types of the resource " + resource.name);
    }
}

}  // namespace

void carry_licenses(std::string_view list, Import& import) {
    for (const NamedResource& license : licenses_in(list == "(null)" ? "" : list)) {
        const std::string name = lower(license.name);
        const std::optional<std::int64_t> count = as_count(license);
        if (can_be_declared(name) && count && *count <= kMaxCount) {
            import.licenses[name] = *count;
        } else {
            import.note("the licence " + named_text({license}));
        }
    }
}

void carry_node_resources(std::string_view gres, std::string_view tmp_disk, DeclaredNode& node,
                          Import& import) {
    if (const Mib scratch = as_size({.amount = std::string(tmp_disk)}).value_or(0); scratch > 0) {
        node.counts[kScratch] = scratch;
        if (!is_among(kScratch, import.sized_counts)) import.sized_counts.emplace_back(kScratch);
        import.note(
            "that Slurm only compares --tmp with a node's TmpDisk: here a node's jobs use it up");
    }

    // What scontrol adds in brackets, such as "(S:0,1)", may have commas of its own.
    for (const std::string& item : items(gres)) {
        if (is_letter(item.front()) && cut(cut(item, '(').before, ':').before != "gpu")
            carry_gres_item(cut(item, '(').before, node, import);
    }
}

}  // namespace berth::remote::slurm_text
