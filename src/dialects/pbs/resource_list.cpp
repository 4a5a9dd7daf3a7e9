// A job's Resource_List, which has its request as it was typed for as long as that holds.
#include <algorithm>

#include "base/format.h"
#include "dialects/common/revision.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

// What another dialect gave for each host is shown with each chunk, where that is the same thing.
std::string select_text(const Resources& resources) {
    const bool by_host = resources.hosts() == resources.pieces();
    Strings chunks;
    for (const Chunk& chunk : resources.chunks) {
        const int gpus = chunk.gpus + (by_host ? resources.gpus_per_host : 0);
        const Mib memory = chunk.memory + (by_host ? resources.memory_per_host : 0) +
                           (resources.memory_per_cpu * chunk.cpus);
        chunks.push_back(formatted("{}:ncpus={}{}{}{}{}", chunk.count, chunk.cpus,
                                   gpus > 0 ? formatted(":ngpus={}", gpus) : "",
                                   memory > 0 ? ":mem=" + size_text(memory) : "",
                                   chunk.tasks == 1 ? "" : formatted(":mpiprocs={}", chunk.tasks),
                                   chunk.host.empty() ? "" : ":host=" + chunk.host));
        for (const NamedResource& named : chunk.named)
            chunks.back() += formatted(":{}={}", named.name, named.amount);
    }
    return join(chunks, "+");
}

std::string place_text(const Resources& resources, bool is_one_packed_chunk) {
    std::string place = resources.spread == Spread::scatter ? "scatter" : "free";
    if (resources.spread == Spread::pack || is_one_packed_chunk) place = "pack";
    return resources.exclusive ? place + ":excl" : place;
}

// The job's -l items by name.
Labels typed_resources(const JobSpec& spec) {
    Labels typed;
    for (const auto& [attribute, value] : spec.labels) {
        if (attribute.starts_with(kResourcePrefix)) typed.emplace(cut(attribute, '.').after, value);
    }
    return typed;
}

bool is_still_as_typed(const Labels& typed, const JobView& view) {
    if (view.spec().dialect != Dialect::pbs) return false;
    if (!typed.contains("select") && !typed.contains("nodes") && !typed.contains("place"))
        return true;

    Draft draft{.settings = Settings(kQsub)};
    for (const auto& [name, value] : typed)
        draft.settings.add("l", formatted("{}={}", name, value));
    try {
        read_resources({}, draft);
    } catch (const Failure&) {
        return false;
    }
    return is_same_request(draft.spec.resources, asked_of(*view.submission).resources);
}

using ResourceValues = std::map<std::string, decltype(Attribute::value)>;

// The job's totals of what the site counts.
void add_counted(const JobView& view, ResourceValues& values) {
    const Resources& resources = view.spec().resources;
    for (const auto& [name, amount] : resources.licenses) values[name] = amount;

    Strings sizes{kScratch};
    for (const NamedResource& named : all_named(resources)) {
        if (!as_count(named)) sizes.push_back(lower(named.name));
    }
    for (const auto& [name, amount] : node_counts_of(resources, view.nodes())) {
        if (is_among(name, sizes)) {
            values[name] = size_text(amount);
        } else {
            values[name] = amount;
        }
    }
}

}  // namespace

Block resource_list(const JobView& view) {
    const JobSpec& spec = view.spec();
    const Resources& resources = spec.resources;
    Labels typed = typed_resources(spec);
    if (!is_still_as_typed(typed, view)) {
        for (const char* name : {"select", "nodes", "place"}) typed.erase(name);
    }
    const bool names_tasks =
        contains(variable(typed, "select"), "mpiprocs") || resources.tasks() > resources.pieces();
    // A job that an older release queued has no labels, and may have had a select.
    const bool is_one_packed_chunk = spec.labels.contains("project") && !typed.contains("select") &&
                                     resources.pieces() == 1 && resources.spread == Spread::free;

    ResourceValues values(typed.begin(), typed.end());
    values.emplace("place", place_text(resources, is_one_packed_chunk));
    values.emplace("select", select_text(resources));
    for (const char* name : {"mem", "ngpus", "mpiprocs", "walltime", "cput", "vmem"})
        values.erase(name);

    // A job with whole nodes holds more CPUs than it has asked for.
    values["ncpus"] = std::int64_t{spec.dialect == Dialect::pbs ? resources.cpus() : view.cpus()};
    values["nodect"] = std::int64_t{resources.pieces()};
    if (resources.memory() > 0) values["mem"] = size_text(resources.memory());
    if (view.gpus() > 0) values["ngpus"] = std::int64_t{view.gpus()};
    if (names_tasks) values["mpiprocs"] = std::int64_t{resources.tasks()};
    if (spec.time_limit) values["walltime"] = format_clock(*spec.time_limit);
    if (spec.limits.cpu_time > Seconds{0}) values["cput"] = format_clock(spec.limits.cpu_time);
    if (spec.limits.virtual_memory > 0) values["vmem"] = size_text(spec.limits.virtual_memory);
    add_counted(view, values);

    Block block;
    for (auto& [name, value] : values)
        block.attributes.push_back({formatted("{}{}", kResourcePrefix, name), std::move(value)});
    return block;
}

}  // namespace berth::pbs
