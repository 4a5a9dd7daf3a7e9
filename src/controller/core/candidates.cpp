// Turns submissions and running jobs into the numbers that the scheduler works with, and those
// numbers back into a reason for waiting.
#include <algorithm>
#include <cmath>
#include <limits>

#include "controller/admission/entitlement.h"
#include "controller/core/schedule.h"
#include "controller/core/state.h"

namespace berth::controller {
namespace {

using scheduler::Tiers;

// The QOS's own bit.
Tiers tier_of(const Site& site, std::string_view qos) {
    const Qos* found = site.find_qos(qos);
    if (found == nullptr) return 0;
    return Tiers{1} << static_cast<unsigned>(found - site.qos.data());
}

// The kinds of running job that a job of this QOS may preempt, if its owner owns those nodes.
Tiers evicted_by(const Site& site, std::string_view qos, Tiers owned_nodes) {
    const auto takes_guests = [](const Queue& queue) { return queue.guest_time.has_value(); };
    Tiers tiers = std::ranges::any_of(site.queues, takes_guests) ? scheduler::kGuestTier : 0;
    tiers |= owned_nodes;
    if (const Qos* found = site.find_qos(qos)) {
        for (const auto& lesser : found->preempts) tiers |= tier_of(site, lesser);
    }
    return tiers == 0 ? 0 : tiers | scheduler::kLeavingTier;
}

// Whom the job may meet on a card. `queue` is null if the site no longer has the job's queue.
scheduler::SharingGroup sharing_group_of(const Site& site, const Queue* queue,
                                         const Submission& submission) {
    if (queue != nullptr && queue->shares_gpus) return scheduler::kSharingQueues;
    const std::optional<GpuShare>& share = submission.spec.resources.gpu_share;
    if (!share || !share->is_limit) return scheduler::kNoSharing;

    switch (site.gpu_sharing.among) {
    case GpuSharing::Among::same_user:
        return scheduler::sharing_group_of_user(submission.owner.uid);
    case GpuSharing::Among::everyone: return scheduler::kAllUsers;
    case GpuSharing::Among::nobody: break;
    }
    return scheduler::kNoSharing;
}

double width_of(const Allocation& allocation) {
    int cpus = 0;
    for (const NodeAllocation& held : allocation) cpus += held.cpus;
    return scheduler::width_of(static_cast<double>(gpu_thousandths_in(allocation)) / 1000, cpus);
}

// The most that a run to its time limit could cost.
float highest_cost(const Site& site, const JobSpec& spec, double rate) {
    if (!spec.time_limit) {
        const bool has_budget = !admission::budgets_over(site, spec.account).empty();
        return has_budget ? std::numeric_limits<float>::max() : 0;
    }
    // A little under, or a float's rounding would turn away a job that just fits.
    constexpr double kJustUnder = 1 - 1e-6;
    return static_cast<float>(kJustUnder * rate * site.cost_of(spec.qos) *
                              in_hours(*spec.time_limit));
}

}  // namespace

// Option 0 is the submission's own queue, the next are its alternatives, and those from
// kFirstGuestOption on are the queues that would take it as a guest.
std::vector<Candidate> Schedule::candidates_for(const Submission& submission, int tasks) {
    const Site& site = state_.site();
    std::vector<Candidate> found;
    const auto add = [&](std::optional<Candidate> candidate) {
        if (candidate) found.emplace_back(*candidate).tasks = tasks;
    };

    add(candidate_for(submission, 0, nullptr));
    for (int option = 1; option <= std::ssize(submission.alternatives); ++option)
        add(candidate_for(admission::under_option(submission, site, option), option, nullptr));

    const Queue* home = site.find_queue(submission.spec.queue);
    for (const Queue& host : site.queues) {
        if (home == nullptr || !home->starts_jobs() || !admission::is_guest_of(submission, host))
            continue;
        const int option =
            admission::kFirstGuestOption + static_cast<int>(&host - site.queues.data());
        const bool runs_anywhere = admission::accepts_other_architectures(submission.spec, host);
        add(candidate_for(admission::under_option(submission, site, option), option,
                          runs_anywhere ? nullptr : home));
    }
    return found;
}

// `submission` is as it would be under that option. `home` keeps a guest to that queue's
// architecture.
std::optional<Candidate> Schedule::candidate_for(const Submission& submission, int option,
                                                 const Queue* home) {
    const Site& site = state_.site();
    const JobSpec& spec = submission.spec;
    const Queue* queue = site.find_queue(spec.queue);
    if (queue == nullptr || !queue->starts_jobs()) return std::nullopt;

    const bool is_guest = option >= admission::kFirstGuestOption;
    const auto ownership = calendar_.ownership_of(submission);
    scheduler::Terms terms{.resources = spec.resources,
                           .queue = *queue,
                           .home = home,
                           .is_guest = is_guest,
                           .tier = tier_of(site, spec.qos) | ownership.others,
                           .evicts = is_guest ? 0 : evicted_by(site, spec.qos, ownership.own),
                           .group = sharing_group_of(site, queue, submission)};
    for (const NodeReservation& reservation : state_.reservations()) {
        if (admission::may_use(reservation, submission))
            terms.reservations.push_back(reservation.name);
    }

    const Qos* qos = site.find_qos(spec.qos);
    Candidate candidate{
        .job = submission.id,
        .rank = submission.rank(),
        .since = submission.eligible.value_or(submission.submitted),
        .limit = spec.time_limit.value_or(Seconds::max()),
        .points = static_cast<float>((qos == nullptr ? 0 : qos->priority) - spec.nice),
        .shape = backlog_.shape_for(terms),
        .member = fair_share_.member_for(submission.owner.name, spec.account),
        .limit_group = caps_.limit_group_for(site, submission),
        .option = option,
        .kind = scheduler::JobKind::of(submission),
        .has_deadline = spec.deadline.has_value()};
    const bool is_new_shape = candidate.shape == shape_facts_.size();
    if (is_new_shape) shape_facts_.push_back(facts_of(candidate));
    if (is_guest && backlog_.scope_of(candidate).nodes.empty()) return std::nullopt;

    const ShapeFacts& facts = shape_facts_[candidate.shape];
    candidate.size = static_cast<float>(facts.size);
    add_estimate(candidate, estimate_for(candidate.kind));
    candidate.cost = highest_cost(site, spec, facts.rate);
    return candidate;
}

Schedule::ShapeFacts Schedule::facts_of(const Candidate& candidate) const {
    const Billing& billing = state_.site().billing;
    const scheduler::Shape& shape = backlog_.shape_of(candidate);
    const scheduler::Scope& scope = backlog_.scope_of(candidate);
    scheduler::Amount taken = shape.need.total;
    if (shape.resources.exclusive) {
        const int hosts = shape.resources.hosts().value_or(1);
        taken.cpus = std::max(taken.cpus, scope.largest.cpus * hosts);
        taken.gpus = std::max(taken.gpus, scope.largest.gpus * hosts);
    }

    double dearest_gpu = 0;
    for (const Gpu& gpu : scope.gpu_models)
        dearest_gpu =
            std::max(dearest_gpu, billing.weight_of(gpu) * fraction_of(gpu, shape.extra.share));

    const double without_gpus = billing.rate_of({{.cpus = taken.cpus, .memory = taken.memory}});
    return {.rate = without_gpus + (dearest_gpu * taken.gpus),
            .size = scheduler::part_of(scope.all, taken, shape.gpu_fraction())};
}

Schedule::CountedJob Schedule::count_of(const Job& job, Instant now) {
    const Site& site = state_.site();
    const Submission& submission = state_.submission_of(job);
    const JobSpec& spec = submission.spec;
    const Attempt& attempt = job.attempt;
    const Instant started = attempt.started.value_or(now);
    const double rate = admission::billing_rate(site, spec, attempt.allocation);
    const auto ended_parts = std::ranges::count(attempt.parts, Stage::ended, &Part::stage);

    CountedJob counted{
        .member = fair_share_.member_for(submission.owner.name, spec.account),
        .limit_group = caps_.limit_group_for(site, submission),
        .rate = rate,
        .cost = rate * in_hours(spec.time_limit.value_or(Seconds{0})),
        .gpu_thousandths = gpu_thousandths_in(attempt.allocation),
        .group = sharing_group_of(site, site.find_queue(spec.queue), submission),
        .started = started,
        .until = std::min(scheduler::end_after(started, spec.time_limit.value_or(Seconds::max())),
                          attempt.give_way_at.value_or(scheduler::kNever)),
        .open_parts = attempt.parts.size() - static_cast<std::size_t>(ended_parts),
        .tier = tier_of(site, spec.qos) | calendar_.ownership_of(submission).others |
                (attempt.is_guest ? scheduler::kGuestTier : 0),
        .attempt = attempt.number,
        .width = width_of(attempt.allocation),
        .kind = scheduler::JobKind::of(submission)};

    const bool is_stopping = job.state == JobState::stopping || attempt.ending;
    if (is_stopping) counted.until = std::min(counted.until, now + spec.stopping.grace);
    if (is_stopping || attempt.give_way_at) counted.tier = scheduler::kLeavingTier;
    return counted;
}

Wait Schedule::wait_of(const Entry& entry) const {
    const Queue* queue = state_.site().find_queue(entry.submission.outline().brief.queue);
    if (queue != nullptr && !queue->starts_jobs() && backlog_.of(entry.id()).empty())
        return Wait::queue_stopped;
    if (queue == nullptr && (entry.is_plain() || entry.submission->alternatives.empty()))
        return Wait::queue_removed;
    return wait_in_backlog(entry.id());
}

Wait Schedule::wait_of(const Job& job) const {
    const Queue* queue = state_.site().find_queue(state_.spec_of(job).queue);
    if (!is_stale_ && backlog_.of(backlog_id_of(job)).empty()) {
        if (queue == nullptr) return Wait::queue_removed;
        if (!queue->starts_jobs()) return Wait::queue_stopped;
    }
    return wait_in_backlog(backlog_id_of(job));
}

Wait Schedule::wait_in_backlog(JobId backlog_id) const {
    if (is_stale_) return Wait::priority;

    // The job is simply in line if any one of its queues has no obstacle.
    Wait last_obstacle = Wait::priority;
    for (const Candidate& candidate : backlog_.of(backlog_id)) {
        if (backlog_.scope_of(candidate).is_guest) continue;
        const auto obstacle = obstacle_to(candidate);
        if (!obstacle) return has_booking(candidate.job) ? Wait::resources : Wait::priority;
        last_obstacle = *obstacle;
    }
    return last_obstacle;
}

std::optional<Wait> Schedule::obstacle_to(const Candidate& candidate) const {
    const scheduler::Shape& shape = backlog_.shape_of(candidate);
    const scheduler::Allowance left = caps_.allowances().tightest(candidate.limit_group);
    if (!left.covers(least_gpu_thousandths(shape), candidate.cost)) {
        const bool can_pay = left.credit > 0 && left.credit >= candidate.cost;
        return can_pay ? Wait::over_limit : Wait::over_budget;
    }
    if (shape.is_stranded) return Wait::nodes_unavailable;

    const scheduler::Scope& scope = backlog_.scope_of(candidate);
    const Instant end = scheduler::end_after(as_of_, candidate.limit);
    const auto is_reserved = [&](std::uint32_t node) {
        return calendar_.lanes()[node].open_until(&scope.reservations) < end;
    };
    if (std::ranges::all_of(scope.nodes, is_reserved)) return Wait::reserved;
    return std::nullopt;
}

}  // namespace berth::controller
