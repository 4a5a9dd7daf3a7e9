#include "witness.h"

#include <algorithm>

namespace berth::faults {

void Witness::started(const Launch& launch) {
    const Job& job = launch.view.job;
    const NodeAllocation& held = launch.node_allocation();
    simulation_.narrate(formatted("{} starts part {} of {}.{}", held.node, launch.part, job.id,
                                  job.attempt.number));
    for (const auto& [key, other] : running_) {
        if (std::ranges::find_first_of(held.gpus, other.held.gpus, {}, &Gpu::uuid, &Gpu::uuid) !=
            held.gpus.end())
            throw BrokenPromise{formatted("a GPU of {} has two holders, jobs {} and {}", held.node,
                                          other.job.id, job.id)};
    }

    if (launch.part == 0) {
        check_script(launch.view);
        ++runs_[job.ref().text()];
        sizes_[job.submission] = std::max(launch.view.spec().array.size(), 1);
    }
    running_[{held.node, attempt_of(job)}] = {
        .job = job, .is_script = launch.part == 0, .held = held};
}

void Witness::check_script(const JobView& view) const {
    const std::string name = view.job.ref().text();
    int siblings = 0;
    for (const auto& [key, other] : running_) {
        if (!other.is_script || other.job.submission != view.job.submission) continue;
        if (other.job.ref().text() == name)
            throw BrokenPromise{formatted("job {} ran twice at once", name)};
        ++siblings;
    }
    if (view.spec().array_limit > 0 && siblings >= view.spec().array_limit)
        throw BrokenPromise{formatted("job {} ran beyond its array's limit", name)};

    each_leaf(view.spec().dependency, [&](const Condition& condition) {
        if (condition.milestone != Milestone::succeeded) return;
        const JobId target = condition.job.id;
        if (!successes_.contains(target) || std::ssize(successes_.at(target)) < sizes_.at(target))
            throw BrokenPromise{formatted("job {} ran before job {} had succeeded", name, target)};
    });
}

void Witness::ended(const std::string& node, AttemptId attempt) {
    if (running_.erase({node, attempt}) > 0)
        simulation_.narrate(
            formatted("{} has no more processes of {}.{}", node, attempt.job, attempt.number));
}

void Witness::power_lost(const std::string& node) {
    std::erase_if(running_, [&](const auto& entry) { return entry.first.first == node; });
}

void Witness::succeeded(const Launch& launch) {
    successes_[launch.view.job.submission].insert(launch.view.job.ref().text());
}

int Witness::runs_of(const Job& job) const {
    const auto found = runs_.find(job.ref().text());
    return found == runs_.end() ? 0 : found->second;
}

bool Witness::has_succeeded(const Job& job) const {
    const auto found = successes_.find(job.submission);
    return found != successes_.end() && found->second.contains(job.ref().text());
}

}  // namespace berth::faults
