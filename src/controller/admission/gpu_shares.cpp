#include "controller/admission/gpu_shares.h"

#include <algorithm>

#include "base/format.h"
#include "controller/scheduler/placement.h"
#include "model/rule_id.h"
#include "model/site_resources.h"

namespace berth::admission {
namespace {

void note_whole_gpu(const JobSpec& spec, RuleId rule, std::string message, Findings& findings) {
    if (is_among(rule_name(rule), spec.silenced)) return;
    findings.push_back(
        {.rule = rule_name(rule), .message = std::move(message), .cause = Code::short_of_gpus});
}

// `in_card` of `unit` make a whole card.
GpuShare share_in_units(std::int64_t amount, int in_card, std::string_view unit) {
    if (amount < 1 || amount > in_card) {
        fail(Code::short_of_gpus,
             formatted("a share is part of one GPU, and must be from 1 to {} {}", in_card, unit),
             "ask for a number in that range, or for whole GPUs with --gres=gpu:N");
    }
    return {.thousandths = static_cast<int>(amount * 1000 / in_card)};
}

// Empty if the site has not turned the unit on.
std::optional<GpuShare> share_meant_by(const PhrasedShare& phrased, const GpuSharing& sharing) {
    using Unit = PhrasedShare::Unit;
    if (phrased.unit == Unit::shards && sharing.shards > 0)
        return share_in_units(phrased.amount, sharing.shards, "shards");
    if (phrased.unit == Unit::percent && sharing.mps)
        return share_in_units(phrased.amount, 100, "per cent");
    if (phrased.unit == Unit::mib && sharing.lsf_gmem && phrased.amount > 0)
        return GpuShare{.memory = phrased.amount};
    return std::nullopt;
}

void settle_phrased_share(JobSpec& spec, const Site& site, Findings& findings) {
    Resources& resources = spec.resources;
    if (!resources.phrasing.share) return;
    const PhrasedShare& phrased = *resources.phrasing.share;

    resources.gpu_share = share_meant_by(phrased, site.gpu_sharing);
    if (resources.gpu_share && !phrased.model.empty()) {
        for (Chunk& chunk : resources.chunks) chunk.gpu_kind.model = phrased.model;
    }
    // Where it is no share, an amount of memory still says which cards will do.
    if (!resources.gpu_share && phrased.unit != PhrasedShare::Unit::mib) {
        note_whole_gpu(spec, RuleId::whole_gpu,
                       formatted("the site has not turned {} on, so the job gets a whole GPU",
                                 phrased.unit == PhrasedShare::Unit::shards ? "shards" : "mps"),
                       findings);
    }
}

// Empty if `named` does not have the resource.
std::optional<GpuShare> share_among(const NamedResources& named, const std::string& name) {
    for (const NamedResource& resource : named) {
        if (is_license(resource) || lower(resource.name) != name) continue;
        try {
            return parse_gpu_share(resource.amount);
        } catch (const Failure& failure) {
            fail({.code = Code::bad_resource,
                  .message = formatted("{}: {}", name, failure.what()),
                  .fix = failure.error().fix,
                  .subject = resource.name,
                  .cause = Code::bad_value});
        }
    }
    return std::nullopt;
}

// A chunk that names the site's resource for a share gets a GPU, if it has none.
void settle_named_share(Resources& resources, const std::string& name) {
    if (name.empty()) return;
    const std::optional<GpuShare> of_job = share_among(resources.named, name);
    const bool had_gpus = resources.gpus() > 0;

    std::vector<std::optional<GpuShare>> shares;  // of each chunk that has GPUs
    for (Chunk& chunk : resources.chunks) {
        const std::optional<GpuShare> own = share_among(chunk.named, name);
        if (chunk.gpus + resources.gpus_per_host == 0 && (own || (of_job && !had_gpus)))
            chunk.gpus = 1;
        if (chunk.gpus + resources.gpus_per_host > 0) shares.push_back(own ? own : of_job);
    }
    if (shares.empty() || resources.gpu_share) return;

    if (std::ranges::count(shares, shares.front()) != std::ssize(shares)) {
        fail({.code = Code::bad_resource,
              .message = "a job must have the same share of each of its GPUs",
              .fix = formatted("give the same {} in every chunk that has GPUs", name),
              .subject = name,
              .cause = Code::bad_value});
    }
    if (shares.front() != GpuShare{.thousandths = 1000}) resources.gpu_share = shares.front();
}

void settle_slice(JobSpec& spec, const std::vector<Node>& nodes, Findings& findings) {
    const std::string& profile = spec.resources.phrasing.slice;
    if (profile.empty()) return;

    const auto has_slices = [](const Node& node) {
        return std::ranges::any_of(node.hardware.gpus,
                                   [](const Gpu& gpu) { return gpu.slice.has_value(); });
    };
    if (std::ranges::none_of(nodes, has_slices)) {
        note_whole_gpu(spec, RuleId::no_effect,
                       "no GPU here has MIG slices, so the job gets a whole one", findings);
        return;
    }
    for (Chunk& chunk : spec.resources.chunks) {
        std::string& model = chunk.gpu_kind.model;
        if (!model.ends_with(profile)) model += model.empty() ? profile : "_" + profile;
    }
}

// Small shares of many cards would keep them all from other users, for the price of a part of one.
// A site accepts that only by turning on a dialect's own words for a share.
void require_one_card(const Resources& resources) {
    if (!asks_for_part_of_card(resources) || resources.exclusive || resources.gpus() <= 1) return;
    fail(Code::short_of_gpus,
         formatted("a share is part of one GPU, but the job asks for {}", resources.gpus()),
         "ask for one GPU, or leave out gpu-share");
}

// The job keeps to cards that would have held its share.
void take_whole_cards(Resources& resources, const GpuShare& share) {
    for (Chunk& chunk : resources.chunks)
        chunk.gpu_kind.least_memory = std::max(chunk.gpu_kind.least_memory, share.memory);
    resources.gpu_share.reset();
}

// Calls `visit` for each GPU of the queue that the request may get, until it returns false.
template <class Visit>
void each_suitable_gpu(const Resources& resources, const Queue& queue,
                       const std::vector<Node>& nodes, const Visit& visit) {
    const auto with_gpus = std::ranges::find_if(resources.chunks, [&](const Chunk& chunk) {
        return chunk.gpus + resources.gpus_per_host > 0;
    });
    if (with_gpus == resources.chunks.end()) return;

    for (const Node& node : nodes) {
        if (!scheduler::may_use(node, resources, queue)) continue;
        for (const Gpu& gpu : node.hardware.gpus) {
            if (is_of_kind(gpu, with_gpus->gpu_kind) && !visit(gpu)) return;
        }
    }
}

void require_card_for(const GpuShare& share, const Resources& resources, const Queue& queue,
                      const std::vector<Node>& nodes) {
    std::optional<Mib> largest;
    bool fits = false;
    each_suitable_gpu(resources, queue, nodes, [&](const Gpu& gpu) {
        largest = std::max(largest.value_or(0), gpu.memory);
        fits = can_hold(gpu, share);
        return !fits;
    });
    // With no GPU at all, require_fit() has more to say.
    if (fits || !largest) return;

    const std::string refusal = formatted(
        "the job can never run in queue '{}': it needs {} of one GPU", queue.name, describe(share));
    if (*largest == 0) {
        fail(Code::short_of_gpus, refusal + ", but the GPUs' memory is not known",
             "ask for a whole GPU, or have the site file give the GPUs' memory");
    }
    fail(Code::short_of_gpus,
         formatted("{}, but the largest has {}", refusal, format_size(*largest)),
         "ask for a smaller share, or for whole GPUs");
}

void share_declared_memory(Resources& resources) {
    Mib memory = 0;
    for (const Chunk& chunk : resources.chunks)
        memory = std::max(memory, chunk.gpu_kind.least_memory);
    if (memory > 0 && resources.gpus() > 0)
        resources.gpu_share = GpuShare{.memory = memory, .is_limit = false};
}

}  // namespace

bool asks_for_part_of_card(const Resources& resources) {
    return resources.gpu_share && resources.gpu_share->thousandths != 1000;
}

void settle_gpu_words(JobSpec& spec, const Site& site, const std::vector<Node>& nodes,
                      Findings& findings) {
    Resources& resources = spec.resources;
    if (!resources.phrasing.share) require_one_card(resources);
    settle_phrased_share(spec, site, findings);
    settle_named_share(resources, site.gpu_sharing.pbs_resource);
    settle_slice(spec, nodes, findings);
    if (!asks_for_part_of_card(resources)) resources.gpu_share.reset();
    if (!resources.gpu_share) return;

    // A request may come from any program, and must not escape its limit.
    resources.gpu_share->is_limit = true;
    if (site.gpu_sharing.among == GpuSharing::Among::nobody) {
        note_whole_gpu(spec, RuleId::whole_gpu,
                       "GPUs are not divided here, so the job gets a whole one", findings);
        take_whole_cards(resources, *resources.gpu_share);
    } else if (resources.exclusive || resources.gpus() == 0) {
        if (resources.exclusive) {
            note_whole_gpu(spec, RuleId::whole_gpu,
                           "the job takes whole nodes, so it gets whole GPUs and not a share",
                           findings);
        }
        take_whole_cards(resources, *resources.gpu_share);
    }
}

void fit_share_to(const Queue& queue, Resources& resources, const std::vector<Node>& nodes) {
    if (resources.gpu_share) {
        require_card_for(*resources.gpu_share, resources, queue, nodes);
    } else if (queue.shares_gpus && !resources.exclusive) {
        share_declared_memory(resources);
    }
}

double part_of_card(const Gpu& gpu, const std::optional<GpuShare>& share) {
    return fraction_of(gpu, share) * (gpu.slice ? gpu.slice->thousandths / 1000.0 : 1.0);
}

double largest_part_of_card(const Resources& resources, const Queue& queue,
                            const std::vector<Node>& nodes) {
    double largest = 0;
    each_suitable_gpu(resources, queue, nodes, [&](const Gpu& gpu) {
        if (!resources.gpu_share || can_hold(gpu, *resources.gpu_share))
            largest = std::max(largest, part_of_card(gpu, resources.gpu_share));
        return largest < 1;
    });
    return largest > 0 ? largest : 1;
}

}  // namespace berth::admission
