#include "client/views/wording.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/common/runtime.h"
#include "model/task_summary.h"

namespace berth::views {

std::string describe_status(const JobView& view) {
    if (view.job.finished()) return describe_ending(view);
    if (view.job.on_node()) {
        constexpr std::array kIdleWords{"", "; some of its GPUs are idle", "; its GPUs are idle",
                                        "; idle"};
        const Job& job = view.job;
        return formatted(
            "{}on {}{}{}{}{}{}", job.is_suspended() ? "suspended " : "",
            describe_allocation(job.attempt.allocation), job.attempt.is_guest ? ", as a guest" : "",
            job.attempt.give_way_at ? "; giving way" : "", job.attempt.hung_since ? "; hung" : "",
            kIdleWords.at(std::min<std::size_t>(static_cast<std::size_t>(job.attempt.idleness),
                                                kIdleWords.size() - 1)),
            view.wait == Wait::out_of_contact ? "; out of contact" : "");
    }
    return explain_wait(view);
}

std::string describe_allocation(const Allocation& allocation) {
    constexpr std::size_t kMostSpelledOut = 4;
    const auto gpus_of = [](const NodeAllocation& node_allocation) -> std::string {
        if (node_allocation.gpus.empty()) return "";
        const std::optional<GpuShare>& share = node_allocation.gpu_share;
        if (share && share->is_limit)
            return formatted(" ({} of GPU {})", describe(*share), gpu_indices(node_allocation));
        return node_allocation.gpus[0].index < 0
                   ? formatted(" ({})", counted(std::ssize(node_allocation.gpus), "GPU"))
                   : formatted(" (GPU {})", gpu_indices(node_allocation));
    };
    Strings groups;
    Strings alike;
    for (std::size_t i = 0; i < allocation.size(); ++i) {
        alike.push_back(allocation[i].node);
        const std::string gpus = gpus_of(allocation[i]);
        if (allocation.size() <= kMostSpelledOut || i + 1 == allocation.size() ||
            gpus != gpus_of(allocation[i + 1])) {
            groups.push_back(compress_hosts(alike) + gpus);
            alike.clear();
        }
    }
    return join(groups, ", ");
}

std::string gpus_cell(const JobView& view) {
    const Allocation& allocation = view.job.attempt.allocation;
    const auto with_gpus = std::ranges::find_if(
        allocation, [](const NodeAllocation& held) { return !held.gpus.empty(); });
    const std::optional<GpuShare>& share =
        with_gpus == allocation.end() ? view.spec().resources.gpu_share : with_gpus->gpu_share;
    if (!share || !share->is_limit || view.gpus() == 0) return std::to_string(view.gpus());
    return view.gpus() == 1 ? describe(*share) : formatted("{}x{}", view.gpus(), describe(*share));
}

std::string gpu_trouble_in_last_run(const JobView& view) {
    if (view.job.earlier_runs.empty()) return {};
    const Outcome& outcome = view.job.earlier_runs.back().outcome;
    if (outcome.reason == EndReason::gpu_fault)
        return (outcome.detail.empty() ? "a GPU failed" : outcome.detail) +
               "; that run was not billed";
    if (outcome.reason != EndReason::hung) return {};
    return outcome.detail.empty() ? "it was hung" : "it was hung: " + outcome.detail;
}

std::string hang_evidence(const Job& job) {
    if (!job.on_node() || !job.attempt.hung_since) return {};
    const Attempt& attempt = job.attempt;
    for (std::size_t part = 0; part < attempt.parts.size(); ++part) {
        const std::string& evidence = attempt.parts[part].activity.evidence;
        if (evidence.empty()) continue;
        return formatted("a GPU of {} has been {}", attempt.allocation.at(part).node, evidence);
    }
    return {};
}

std::optional<int> present_gpu_load(const Job& job) {
    int sum = 0;
    int count = 0;
    for (const Part& part : job.attempt.parts) {
        for (const GpuUse& use : part.activity.gpus) {
            if (!use.latest || use.latest->busy < 0) continue;
            sum += use.latest->busy;
            ++count;
        }
    }
    return count == 0 ? std::nullopt : std::optional(sum / count);
}

std::string time_used(const JobView& view, Instant at) {
    const auto& limit = view.spec().time_limit;
    const std::string used = view.job.attempt.started ? format_duration(view.job.elapsed(at)) : "-";
    return limit ? formatted("{} / {}", used, format_duration(*limit)) : used;
}

std::string_view state_of(const Node& node) {
    // An overdue node is lost, like any other that is out of contact.
    if (node.reboot && node.reboot->ordered && !node.lost_at) return "rebooting";
    if (!node.online) return "offline";
    if (node.drained || node.is_out_for_reboot()) return "drained";
    return node.takes_jobs() ? "online" : "unhealthy";
}

Colour colour_of(JobState state) {
    if (state == JobState::running) return Colour::green;
    if (state == JobState::pending || state == JobState::stopping) return Colour::yellow;
    return state == JobState::completed || state == JobState::cancelled || state == JobState::ended
               ? Colour::dim
               : Colour::red;
}

void sort_for_watching(std::vector<JobView>& jobs) {
    std::ranges::stable_sort(jobs, {}, [](const JobView& view) {
        const Job& job = view.job;
        return std::tuple(!job.on_node(), job.finished(),
                          job.outcome ? -job.outcome->at.time_since_epoch().count() : 0,
                          view.forecast ? view.forecast->start : Instant::max(), view.place == 0,
                          view.place);
    });
}

JobView as_one(const std::vector<JobView>& tasks) {
    if (tasks.size() == 1) return tasks.front();
    return as_whole_array(*std::ranges::max_element(
        tasks, {}, [](const JobView& task) { return rank_in_array(task.job); }));
}

JobView as_whole_array(JobView task) {
    task.job.id = task.job.submission;
    task.job.tasks = {};
    task.job.attempt.logs.reset();
    return task;
}

}  // namespace berth::views
