#include "dialects/slurm/status/job_steps.h"

#include <algorithm>
#include <csignal>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/common/listings.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::slurm {
namespace {

constexpr std::int64_t kKibPerMib = 1024;
constexpr ExitStatus kOutOfMemoryStatus{.signal = 125};
constexpr ExitStatus kLaunchFailedStatus{.signal = 53};

std::string_view state_after_exit(ExitStatus status) {
    if (status.signal != 0) return "CANCELLED";
    return status.code == 0 ? "COMPLETED" : "FAILED";
}

std::string_view script_state(const Job& job) {
    if (!job.outcome) return job.is_suspended() ? "SUSPENDED" : "RUNNING";
    if (job.state == JobState::out_of_memory) return "OUT_OF_MEMORY";
    return job.outcome->cause == Cause::exited ? state_after_exit(job.outcome->status)
                                               : "CANCELLED";
}

// Its memory is the whole job's, since that is what the kernel counts. Its CPU time is what the
// other steps leave of the job's.
ListedStep script_step(const JobView& view) {
    const Job& job = view.job;
    const bool is_batch = !view.spec().session;
    const Usage usage = job.usage();
    Millis cpu_time = usage.cpu_time;
    for (const StepRecord& step : view.steps) {
        if (step.outcome) cpu_time -= step.outcome->cpu_time;
    }
    const Mib mean_memory = job.finished() ? usage.peak_memory : usage.memory;
    const std::string session_id = view.steps.empty() ? "0" : "interactive";
    return {.id = is_batch ? "batch" : session_id,
            .record = {.name = is_batch ? "batch" : view.spec().name,
                       .nodes = compress_hosts(nodes_of(job.attempt.allocation)),
                       .node_count = view.nodes(),
                       .tasks = 1,
                       .cpus = view.cpus(),
                       .gpus = view.gpus(),
                       .memory = memory_of(view),
                       .started = job.attempt.started.value_or(Instant{})},
            .state = script_state(job),
            .status = recorded_status(job),
            .ended = job.outcome ? std::optional(job.outcome->at) : std::nullopt,
            .use = StepUse{std::max(cpu_time, Millis{0}), usage.peak_memory * kKibPerMib,
                           mean_memory * kKibPerMib}};
}

std::string_view srun_state(const Job& job, const StepRecord& record) {
    switch (state_of_step(job, record)) {
    case JobState::running: return script_state(job);
    case JobState::cancelled: return "CANCELLED";
    case JobState::timed_out: return "TIMEOUT";
    case JobState::out_of_memory: return "OUT_OF_MEMORY";
    // Slurm calls a step cancelled if any signal has killed it, where berth calls it failed.
    default: return state_after_exit(record.outcome.value_or(StepOutcome{}).status);
    }
}

ListedStep srun_step(const Job& job, const StepRecord& record) {
    ListedStep step{
        .id = std::to_string(record.number), .record = record, .state = srun_state(job, record)};
    if (const auto& outcome = record.outcome) {
        step.status = outcome->status;
        step.ended = outcome->at;
        step.use = {outcome->cpu_time, outcome->largest_peak_kib,
                    outcome->sum_of_peaks_kib / std::max(record.tasks, 1)};
    } else if (job.outcome) {
        step.status = {.signal = SIGTERM};
        step.ended = std::max(job.outcome->at, record.started);
    }

    if (state_of_step(job, record) == JobState::out_of_memory) step.status = kOutOfMemoryStatus;
    return step;
}

std::optional<StepRef> to_step(std::string_view text) {
    const auto job = JobRef::parse(text);
    if (!job) return std::nullopt;
    // Anything else after the dot is a PBS server's name.
    const std::string_view suffix = cut(text, '.').after;
    const bool is_step = all_digits(suffix) || is_among(suffix, {"batch", "extern", "interactive"});
    return StepRef{*job, std::string(is_step ? suffix : "")};
}

}  // namespace

Seconds ListedStep::elapsed(Instant now) const {
    return std::max(std::chrono::floor<Seconds>(ended.value_or(now) - record.started), Seconds{0});
}

std::string step_tres(const StepRecord& record) {
    return formatted("cpu={}{}{},node={}", record.cpus,
                     record.gpus > 0 ? formatted(",gres/gpu={}", record.gpus) : "",
                     record.memory > 0 ? ",mem=" + size_text(record.memory) : "",
                     record.node_count);
}

ExitStatus recorded_status(const Job& job) {
    if (!job.outcome) return {};
    if (job.state == JobState::out_of_memory) return kOutOfMemoryStatus;
    return job.outcome->cause == Cause::launch_failed ? kLaunchFailedStatus : job.outcome->status;
}

std::vector<ListedStep> steps_of(const JobView& view) {
    std::vector<ListedStep> steps;
    if (!view.job.attempt.started) return steps;
    const auto& session = view.spec().session;
    const bool is_only_srun = session && session->kind == Session::Kind::srun;
    if (!is_only_srun || view.steps.empty()) steps.push_back(script_step(view));
    for (const StepRecord& record : view.steps) steps.push_back(srun_step(view.job, record));
    return steps;
}

// Cuts at commas, except those inside an array's brackets.
std::vector<StepRef> parse_steps(std::string_view list, std::string_view complaint) {
    std::vector<StepRef> steps;
    std::string id;
    for (const auto& part : items(list, ", ")) {
        id += part;
        if (contains(id, "[") && !contains(id, "]")) {
            id += ',';
            continue;
        }
        const auto step = to_step(id);
        if (!step) break;
        steps.push_back(*step);
        id.clear();
    }
    if (!id.empty()) fail(Code::bad_value, formatted("{}{}", complaint, id));
    return steps;
}

std::vector<JobRef> jobs_of(const std::vector<StepRef>& steps) {
    std::vector<JobRef> jobs;
    jobs.reserve(steps.size());
    for (const StepRef& step : steps) jobs.push_back(step.job);
    return jobs;
}

bool is_wanted(const std::vector<StepRef>& wanted, const Job& job, std::string_view step) {
    return wanted.empty() || std::ranges::any_of(wanted, [&](const StepRef& one) {
               return (one.step.empty() || one.step == step) && job.matches(one.job);
           });
}

}  // namespace berth::slurm
