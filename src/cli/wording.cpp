#include "cli/wording.h"

#include <algorithm>

#include "base/format.h"
#include "dialect/runtime.h"

namespace berth {

std::string describe_status(const JobView& view) {
    if (view.job.finished()) return describe_ending(view);
    if (view.job.on_node()) {
        return formatted("{}on {}{}", view.job.is_suspended() ? "suspended " : "",
                         describe_allocation(view.job.allocation),
                         view.wait == Wait::out_of_contact ? "; out of contact" : "");
    }
    return explain_wait(view);
}

std::string describe_competition(const JobView& view, const ClusterView& cluster) {
    constexpr std::size_t kMostNamed = 8;
    const JobSpec& spec = view.spec();
    int cpus = 0;
    int gpus = 0;
    Mib memory = 0;
    Strings holders;
    for (const NodeView& node : cluster.nodes) {
        if (!is_among(spec.queue, node.queues) || !node.node.takes_jobs()) continue;
        const Hardware& hardware = node.node.hardware;
        cpus += hardware.cpus - node.used_cpus - node.fenced_cpus;
        memory += hardware.memory - node.used_memory;
        for (const Gpu& gpu : hardware.gpus) {
            const Strings jobs = node.jobs_on(gpu);
            if (jobs.empty() && !gpu.occupied && gpu.fault.empty()) ++gpus;
            std::ranges::copy_if(jobs, std::back_inserter(holders), [&](const std::string& job) {
                return holders.size() < kMostNamed && !is_among(job, holders);
            });
        }
    }
    const bool names_holders = view.gpus() > 0 && !holders.empty();
    return formatted("it needs {}, and queue {} has {}, {} and {} free{}", describe(spec.resources),
                     spec.queue, counted(cpus, "CPU"), counted(gpus, "GPU"), format_size(memory),
                     names_holders ? formatted("; GPUs are held by job{} {}",
                                               holders.size() > 1 ? "s" : "", join(holders, ", "))
                                   : "");
}

std::string describe_allocation(const Allocation& allocation) {
    Strings shares;
    for (const Share& share : allocation) {
        shares.push_back(share.gpus.empty()
                             ? share.node
                             : formatted("{} (GPU {})", share.node, gpu_indices(share)));
    }
    return join(shares, ", ");
}

std::string_view state_of(const Node& node) {
    if (!node.online) return "offline";
    if (node.drained) return "drained";
    return node.takes_jobs() ? "online" : "unhealthy";
}

Colour colour_of(JobState state) {
    if (state == JobState::running) return Colour::green;
    if (state == JobState::pending || state == JobState::stopping) return Colour::yellow;
    return state == JobState::completed || state == JobState::cancelled ? Colour::dim : Colour::red;
}

JobView as_one(const std::vector<JobView>& tasks) {
    if (tasks.size() == 1) return tasks.front();
    JobView whole = *std::ranges::max_element(tasks, {}, [](const JobView& task) {
        const Job& job = task.job;
        return std::tuple(job.on_node(), !job.finished(), job.state != JobState::completed,
                          job.started.has_value());
    });
    whole.job.id = whole.job.submission;
    whole.job.tasks = {};
    whole.job.logs.reset();
    return whole;
}

}  // namespace berth
