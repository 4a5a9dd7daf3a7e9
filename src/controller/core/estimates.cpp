// Gives the scheduler's candidates and running jobs their estimates. scheduler/run_times.h says how
// those are made and used.
#include <algorithm>
#include <cmath>

#include "controller/core/state.h"
#include "controller/scheduler/planner.h"

namespace berth::controller {
namespace {

// What is learnt is not stored. A new controller learns it again from so many of the latest jobs.
constexpr std::size_t kJobsToLearnFrom = 2000;

// A wait is measured against the job's likely work, so that short and narrow jobs age faster.
float half_age_wait_of(const scheduler::Shape& shape, Seconds run) {
    const scheduler::Amount& total = shape.need.total;
    const double width = scheduler::width_of(total.gpus * shape.gpu_fraction(), total.cpus);
    const Millis length = std::min<Seconds>(run, std::chrono::weeks{1});
    return static_cast<float>(std::sqrt(width) * static_cast<double>(length.count()));
}

// A job that has outlived its estimate is expected to run for as long again as it has.
Instant likely_end(const Schedule::CountedJob& job, scheduler::Estimate estimate, Instant now) {
    if (estimate.seconds == 0) return job.until;
    const Instant expected = job.started + Seconds{estimate.seconds};
    return std::min(job.until, expected > now ? expected : now + (now - job.started));
}

}  // namespace

void Schedule::learn_from_history() {
    std::vector<JobView> latest;
    std::optional<Ending> before = Ending{.at = Instant::max()};
    while (before && latest.size() < kJobsToLearnFrom) {
        FinishedBatch batch = state_.ledger().finished_jobs({}, *before, {});
        std::ranges::move(batch.jobs, std::back_inserter(latest));
        before = batch.last_read;
    }
    std::ranges::reverse(latest);
    for (const JobView& view : latest) {
        const auto& own = view.job.attempt.own_submission;
        learn_from(view.job, own ? *own : *view.submission);
    }
}

void Schedule::learn_from(const Job& job, const Submission& submission) {
    // The last of several runs, or one that a node cut short, says little about the next job.
    if (!job.attempt.started || !job.outcome || job.restarts > 0 || job.preemptions > 0 ||
        job.state == JobState::node_failed) {
        return;
    }
    const auto ran = std::chrono::round<Seconds>(job.outcome->at - *job.attempt.started);
    run_times_.learn(scheduler::JobKind::of(submission), ran, job.state == JobState::completed);
    owners_to_revise_.insert(submission.owner.uid);
}

scheduler::Estimate Schedule::estimate_for(const scheduler::JobKind& kind) const {
    const Scheduling& policy = state_.site().scheduling;
    if (!policy.learns_run_times) return {};
    return run_times_.estimate_for(kind);
}

void Schedule::add_estimate(Candidate& candidate, scheduler::Estimate estimate) const {
    const Scheduling& policy = state_.site().scheduling;
    // Bookings for licences and guests' nodes have rules of their own.
    estimate.allows_early_start =
        estimate.allows_early_start && policy.by_priority && policy.backfill &&
        candidate.limit <= scheduler::longest_wait_behind_early_start(policy) &&
        !backlog_.scope_of(candidate).is_guest &&
        backlog_.shape_of(candidate).resources.licenses.empty();
    candidate.estimate = estimate;
    candidate.half_age_wait =
        half_age_wait_of(backlog_.shape_of(candidate), candidate.likely_run());
}

// A user's waiting jobs are mostly of one kind, so that is looked up once.
void Schedule::revise_estimates() {
    const std::set<uid_t> owners = std::exchange(owners_to_revise_, {});
    std::optional<scheduler::JobKind> kind;
    scheduler::Estimate estimate;
    for (Candidate& candidate : backlog_.candidates_to_revise()) {
        if (!owners.contains(candidate.kind.owner)) continue;
        if (kind != candidate.kind) {
            kind = candidate.kind;
            estimate = estimate_for(candidate.kind);
        }
        if (estimate != candidate.estimate) add_estimate(candidate, estimate);
    }
}

std::vector<std::pair<JobId, Instant>> Schedule::likely_ends(Instant now) const {
    std::vector<std::pair<JobId, Instant>> ends;
    for (const auto& [id, job] : counted_jobs_) {
        const Instant end = likely_end(job, estimate_for(job.kind), now);
        if (end != job.until) ends.emplace_back(id, end);
    }
    std::ranges::sort(ends);
    return ends;
}

}  // namespace berth::controller
