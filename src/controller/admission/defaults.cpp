#include "controller/admission/defaults.h"

#include <algorithm>

#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/admission/gpu_shares.h"

namespace berth::admission {
namespace {

// A job that is being changed may have had the default before.
void note_default(JobSpec& spec, DefaultedField field) {
    if (!spec.is_defaulted(field)) spec.defaulted.emplace_back(name_of(field));
}

// Gives the job at least so many CPUs: on each node, or in all if its tasks may be anywhere.
void raise_cpus(Resources& resources, int cpus) {
    const int each = resources.spread == Spread::scatter ? cpus : cpus / resources.pieces();
    for (Chunk& chunk : resources.chunks) chunk.cpus = std::max(chunk.cpus, each);
    check_bounds(resources);
}

// A job gets a whole GPU's default in proportion to its `part` of each card. It is rounded down, so
// that the parts of a card need no more than the whole does.
template <class Amount>
Amount in_proportion(Amount amount, double part) {
    return static_cast<Amount>((static_cast<double>(amount) * part) + 1e-6);
}

// Tasks that may share a node also share the GPUs that are asked for on each node.
void give_cpus_for_gpus(Resources& resources, int cpus_per_gpu, double part) {
    const auto cpus_for = [&](int gpus) {
        return in_proportion(multiply_counts(cpus_per_gpu, gpus), part);
    };
    const int sharing = resources.spread == Spread::scatter ? 1 : resources.pieces();
    const int for_hosts_gpus = divide_up(cpus_for(resources.gpus_per_host), sharing);
    for (Chunk& chunk : resources.chunks)
        chunk.cpus = std::max(chunk.cpus, cpus_for(chunk.gpus) + for_hosts_gpus);
    check_bounds(resources);
}

// What the site chose for builds counts as named.
void apply_build_defaults(JobSpec& spec, const BuildDefaults& build, const Queue& queue,
                          const std::vector<Node>& nodes) {
    int most_cpus = 1;
    int most_gpus = 0;
    for (const Node& node : nodes) {
        if (!queue.has(node)) continue;
        most_cpus = std::max(most_cpus, node.hardware.cpus);
        most_gpus = std::max(most_gpus, static_cast<int>(node.hardware.gpus.size()));
    }
    Resources& resources = spec.resources;

    if (!spec.time_limit)
        spec.time_limit = std::min(build.time, queue.max_time.value_or(build.time));
    if (!resources.cpus_are_named) {
        resources.cpus_are_named = true;
        raise_cpus(resources, std::min(build.cpus, most_cpus));
    }
    if (resources.gpus() == 0) resources.gpus_per_host = std::min(build.gpus, most_gpus);
}

void settle_time(JobSpec& spec, const Queue& queue) {
    if (!spec.time_limit) {
        note_default(spec, DefaultedField::time);
        spec.time_limit = queue.default_time;
    }
    if (const Seconds limit = spec.time_limit.value_or(Seconds{0});
        limit <= Seconds{0} || limit > kForEver)
        spec.time_limit = queue.max_time;

    if (!queue.max_time || spec.time_limit <= queue.max_time) return;
    fail(Code::over_time_limit,
         formatted("the job asks for {}, but queue '{}' allows {}",
                   format_limit(spec.time_limit.value_or(Seconds{0}), queue.times_are_in_hours),
                   queue.name, format_limit(*queue.max_time, queue.times_are_in_hours)),
         "ask for less time, or use another queue");
}

}  // namespace

void apply_defaults(JobSpec& spec, const Site& site, const Queue& queue,
                    const std::vector<Node>& nodes) {
    if (spec.purpose == Purpose::build) apply_build_defaults(spec, site.build, queue, nodes);
    Resources& resources = spec.resources;
    if (!resources.cpus_are_named && !resources.exclusive &&
        !spec.is_defaulted(DefaultedField::cpus)) {
        note_default(spec, DefaultedField::cpus);
        if (queue.default_cpus_per_gpu > 0 && resources.gpus() > 0) {
            give_cpus_for_gpus(resources, queue.default_cpus_per_gpu,
                               largest_part_of_card(resources, queue, nodes));
        } else {
            raise_cpus(resources, queue.default_cpus);
        }
    }
    if (!resources.names_memory()) {
        note_default(spec, DefaultedField::memory);
        if (queue.default_memory_per_gpu > 0 && resources.gpus() > 0) {
            resources.memory_per_gpu =
                std::max<Mib>(1, in_proportion(queue.default_memory_per_gpu,
                                               largest_part_of_card(resources, queue, nodes)));
        } else {
            resources.memory_per_cpu = queue.default_memory_per_cpu;
        }
    }
    if (spec.account.empty()) {
        note_default(spec, DefaultedField::account);
        spec.account = queue.default_account;
    }
    settle_time(spec, queue);
}

}  // namespace berth::admission
