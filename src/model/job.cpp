#include "model/job.h"

#include <algorithm>
#include <array>

namespace berth {
namespace {

struct WaitWords {
    std::string_view name;
    std::string_view explanation;
};

constexpr auto kWaitWords = std::to_array<WaitWords>({
    {"none", ""},
    {"resources", "waiting for resources"},
    {"priority", "behind other jobs"},
    {"held", "held until it is released"},
    {"dependency", "waiting for another job"},
    {"dependency_never", "its dependency can never be met"},
    {"start_time", "waiting for its start time"},
    {"array_limit", "at the array's limit of running tasks"},
    {"nodes_unavailable", "the nodes or GPUs that it needs are down, drained or in outside use"},
    {"queue_removed", "the site no longer has its queue"},
    {"held_by_operator", "held until an operator releases it"},
    {"out_of_contact", "a node of the job is out of contact"},
    {"approval", "waiting for an operator's approval"},
    {"over_limit", "at the site's limit on what may run at once"},
    {"over_budget", "its account's budget cannot cover it"},
    {"reserved", "its nodes are reserved before it would end"},
    {"scheduler", "waiting for the scheduler"},
    {"queue_stopped", "its queue has been stopped"},
});

// A newer controller may send a value that this program does not know.
const WaitWords& words_for(Wait wait) {
    const auto index = static_cast<std::size_t>(wait);
    return kWaitWords.at(index < kWaitWords.size() ? index : 0);
}

}  // namespace

Strings Submission::queues() const {
    Strings names{spec.queue};
    for (const Alternative& other : alternatives) names.push_back(other.queue);
    return names;
}

bool Submission::is_from(const Strings& people) const {
    return is_among(owner.name, people) ||
           std::ranges::find_first_of(people, groups) != people.end();
}

bool Job::matches(const JobRef& wanted) const {
    if (wanted.tasks.empty()) return wanted.id == submission || wanted.id == id;
    return wanted.id == submission && !tasks.shared_with(wanted.tasks).empty();
}

std::optional<std::size_t> Job::open_part_on(std::string_view node) const {
    for (std::size_t i = 0; i < attempt.parts.size(); ++i) {
        if (attempt.allocation.at(i).node == node && attempt.parts[i].stage != Stage::ended)
            return i;
    }
    return std::nullopt;
}

void Job::note_broken(const std::string& node) {
    if (!is_among(node, broken_nodes)) broken_nodes.push_back(node);
}

Seconds Job::elapsed(Instant now) const {
    if (!attempt.started) return Seconds{0};
    return std::max(std::chrono::floor<Seconds>((outcome ? outcome->at : now) - *attempt.started),
                    Seconds{0});
}

Usage Job::usage() const {
    if (outcome) return {.cpu_time = outcome->cpu_time, .peak_memory = outcome->peak_memory};
    Usage sum;
    for (const Part& part : attempt.parts) {
        sum.cpu_time += part.cpu_time;
        sum.memory = std::max(sum.memory, part.memory);
        sum.peak_memory = std::max(sum.peak_memory, part.peak_memory);
    }
    return sum;
}

int JobView::cpus() const {
    int sum = 0;
    for (const auto& node_allocation : job.attempt.allocation) sum += node_allocation.cpus;
    return job.attempt.allocation.empty() ? spec().resources.cpus() : sum;
}

int JobView::gpus() const {
    return job.attempt.allocation.empty() ? spec().resources.gpus()
                                          : gpus_in(job.attempt.allocation);
}

int JobView::nodes() const {
    if (job.attempt.allocation.empty()) return spec().resources.hosts().value_or(1);
    return static_cast<int>(job.attempt.allocation.size());
}

JobState state_of_step(const Job& job, const StepRecord& step) {
    const bool is_out_of_memory = job.state == JobState::out_of_memory;
    if (!step.outcome) {
        if (!job.finished()) return JobState::running;
        return is_out_of_memory ? JobState::out_of_memory : JobState::cancelled;
    }

    const StepOutcome& outcome = *step.outcome;
    if (outcome.kind == StepOutcome::Kind::timed_out) return JobState::timed_out;
    const bool was_cancelled = outcome.kind == StepOutcome::Kind::cancelled;
    if (is_out_of_memory && (was_cancelled || outcome.status.signal != 0))
        return JobState::out_of_memory;
    if (was_cancelled) return JobState::cancelled;
    return outcome.status.shell_code() == 0 ? JobState::completed : JobState::failed;
}

std::string_view name_of(JobState state) {
    switch (state) {
    case JobState::pending: return "pending";
    case JobState::running: return "running";
    case JobState::stopping: return "stopping";
    case JobState::completed: return "completed";
    case JobState::failed: return "failed";
    case JobState::cancelled: return "cancelled";
    case JobState::timed_out: return "timed_out";
    case JobState::node_failed: return "node_failed";
    case JobState::out_of_memory: return "out_of_memory";
    case JobState::ended: return "ended";
    }
    return "unknown";
}

std::string_view name_of(Wait wait) { return words_for(wait).name; }
std::string_view explanation_of(Wait wait) { return words_for(wait).explanation; }

}  // namespace berth
