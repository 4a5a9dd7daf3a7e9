#include "node/agent/shared_load.h"

#include <algorithm>

namespace berth::node {

GpuLoad part_of_load(const GpuLoad& card, const ProcessOwners& owners, AttemptId job) {
    // The power cannot be divided, but the job draws no more than the card does.
    GpuLoad part{.busy = 0, .memory_busy = 0, .watts = card.watts, .most_watts = card.most_watts};
    bool is_traced = true;
    bool has_process = false;
    bool is_measured = true;
    for (const GpuProcess& process : card.processes) {
        const auto owner = owners.find(process.pid);
        if (owner == owners.end()) is_traced = false;
        if (owner == owners.end() || owner->second != job) continue;

        has_process = true;
        part.memory += std::max<Mib>(process.memory, 0);
        is_measured = is_measured && process.busy != kNotMeasured;
        part.busy = std::min(part.busy + process.busy, 100);
        part.memory_busy = std::min(part.memory_busy + process.memory_busy, 100);
    }

    // A busy card that lists no process, or only strangers, may be doing this job's work.
    const bool may_be_hidden = !has_process && (!is_traced || card.processes.empty() ||
                                                memory_outside_jobs(card, owners) > 0);
    if (!is_measured || may_be_hidden || card.busy == kNotMeasured) {
        // On a card that is idle, so is every job.
        part.busy = card.busy == 0 ? 0 : kNotMeasured;
        part.memory_busy = kNotMeasured;
    }
    return part;
}

Mib memory_outside_jobs(const GpuLoad& card, const ProcessOwners& owners) {
    Mib total = 0;
    for (const GpuProcess& process : card.processes) {
        const auto owner = owners.find(process.pid);
        if (owner != owners.end() && !owner->second) total += std::max<Mib>(process.memory, 0);
    }
    return total;
}

Mib unlisted_memory(const GpuLoad& card) {
    Mib unlisted = card.memory;
    for (const GpuProcess& process : card.processes) {
        if (process.memory == kNotMeasured) return 0;
        unlisted -= process.memory;
    }
    return unlisted;
}

}  // namespace berth::node
