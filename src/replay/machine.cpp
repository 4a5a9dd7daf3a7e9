// What a trace leaves unsaid: time limits, and the machine.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/format.h"
#include "replay/replay.h"

namespace berth::replay {
namespace {

constexpr double kUsualCapacity = 1.3;
constexpr int kMostNodes = 10'000;
constexpr Mib kCardMemory = Mib{80} * 1024;

// A time limit for a run, rounded up as people round their limits.
Seconds limit_above(Seconds run) {
    for (const int hours : {1, 4, 24, 72}) {
        if (run <= std::chrono::hours{hours}) return std::chrono::hours{hours};
    }
    return std::chrono::ceil<std::chrono::weeks>(run);
}

// How many CPUs or GPUs give `capacity` times the mean demand, and hold the largest job too.
int units_for(const Trace& trace, int TraceJob::* size, double capacity) {
    double demand = 0;
    double all_at_once = 0;
    int largest = 1;
    for (const TraceJob& job : trace.jobs) {
        const double fraction =
            size == &TraceJob::gpus ? fraction_of({.memory = kCardMemory}, job.gpu_share) : 1;
        demand += static_cast<double>(job.run.count()) * job.*size * fraction;
        all_at_once += job.*size;
        largest = std::max(largest, job.*size);
    }

    const auto span =
        static_cast<double>((trace.jobs.back().submitted - trace.jobs.front().submitted).count());
    if (span <= 0) return largest;
    const double wanted =
        std::min({std::ceil(capacity * demand / span), all_at_once, double{kMaxCount}});
    return std::max(largest, static_cast<int>(wanted));
}

}  // namespace

std::int64_t prepare(Trace& trace) {
    std::ranges::stable_sort(trace.jobs, {}, &TraceJob::submitted);
    std::int64_t guessed = 0;
    for (TraceJob& job : trace.jobs) {
        job.run = std::min<Seconds>(job.run, kForEver / 10);
        guessed += job.limit ? 0 : 1;
        job.limit = job.limit.value_or(limit_above(job.run));
        job.run = std::min(job.run, *job.limit);
    }
    return guessed;
}

std::vector<Node> machine_for(const Trace& trace, const MachineOptions& options) {
    constexpr Mib kAmpleMemory = Mib{1} << 40U;
    const double capacity = options.capacity.value_or(kUsualCapacity);
    if (std::ranges::none_of(trace.jobs, [](const TraceJob& job) { return job.gpus > 0; })) {
        const int processors = trace.processors > 0 && !options.capacity
                                   ? trace.processors
                                   : units_for(trace, &TraceJob::cpus, capacity);
        return {{.name = "n1",
                 .hardware = {.cpus = options.nodes.value_or(processors), .memory = kAmpleMemory}}};
    }

    const int count = options.nodes.value_or(
        divide_up(units_for(trace, &TraceJob::gpus, capacity), options.gpus_per_node));
    if (count > kMostNodes)
        fail(Code::too_large, formatted("the machine would have {} nodes", count),
             formatted("give --nodes, up to {}", kMostNodes));
    std::vector<Node> nodes;
    for (int number = 1; number <= count; ++number) {
        Node& node =
            nodes.emplace_back(Node{.name = formatted("n{}", number),
                                    .hardware = {.cpus = kMaxCount / 10, .memory = kAmpleMemory}});
        for (int index = 0; index < options.gpus_per_node; ++index)
            node.hardware.gpus.push_back(
                {.uuid = formatted("{}-{}", number, index), .memory = kCardMemory, .index = index});
    }
    return nodes;
}

}  // namespace berth::replay
