#include "controller/core/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "controller/admission/entitlement.h"
#include "controller/core/attempts.h"

namespace berth::controller {
namespace {

scheduler::Tiers tier_of(const Site& site, std::string_view qos) {
    const Qos* found = site.find_qos(qos);
    return found == nullptr ? 0
                            : scheduler::Tiers{1} << static_cast<unsigned>(found - site.qos.data());
}

scheduler::Tiers evicted_by(const Site& site, std::string_view qos) {
    scheduler::Tiers tiers =
        std::ranges::any_of(site.queues,
                            [](const Queue& queue) { return queue.guest_time.has_value(); })
            ? scheduler::kGuestTier
            : 0;
    if (const Qos* found = site.find_qos(qos)) {
        for (const auto& lesser : found->preempts) tiers |= tier_of(site, lesser);
    }
    return tiers == 0 ? 0 : tiers | scheduler::kLeavingTier;
}

Schedule::ShapeFacts facts_of(const State& state, const scheduler::Candidate& candidate) {
    const Billing& billing = state.site.billing;
    const scheduler::Demand demand = state.schedule.backlog.demand_of(candidate);
    scheduler::Amount all;
    scheduler::Amount taken = demand.need.total;
    double dearest = 0;
    std::string_view last_model;
    for (const auto node : demand.nodes) {
        const Hardware& hardware = state.nodes[node].hardware;
        const int gpus = static_cast<int>(hardware.gpus.size());
        all = {all.cpus + hardware.cpus, all.gpus + gpus};
        if (demand.resources.exclusive)
            taken = {std::max(taken.cpus, hardware.cpus * demand.resources.hosts().value_or(1)),
                     std::max(taken.gpus, gpus * demand.resources.hosts().value_or(1)),
                     taken.memory};
        if (gpus > 0 && std::exchange(last_model, hardware.gpus[0].model) != hardware.gpus[0].model)
            dearest = std::max(dearest, billing.weight_of(hardware.gpus[0]));
    }
    return {
        billing.rate_of({{.cpus = taken.cpus, .memory = taken.memory}}) + (dearest * taken.gpus),
        scheduler::part_of(all, taken)};
}

// A wait counts against what the job asks for, so that short and narrow jobs gain on others.
float half_age_wait_of(const scheduler::Need& need, Seconds limit) {
    constexpr double kCpusLikeOneGpu = 8;
    const double width =
        std::max<double>(need.total.gpus, std::max(need.total.cpus, 1) / kCpusLikeOneGpu);
    return static_cast<float>(
        std::sqrt(width) *
        static_cast<double>(Millis(std::min<Seconds>(limit, std::chrono::weeks{1})).count()));
}

// `submission` is as it would be under that option.
scheduler::Candidate candidate_for(State& state, const Submission& submission,
                                   const scheduler::Terms& terms) {
    Schedule& schedule = state.schedule;
    const JobSpec& spec = submission.spec;
    scheduler::Candidate candidate{
        .job = submission.id,
        .rank = submission.rank(),
        .since = submission.eligible.value_or(submission.submitted),
        .limit = spec.time_limit.value_or(Seconds::max()),
        .shape = schedule.backlog.shape_for(terms),
        .member = schedule.fair_share.member_for(submission.owner.name, spec.account),
        .limit_group = schedule.caps.limit_group_for(state.site, submission)};
    if (candidate.shape == schedule.shape_facts.size())
        schedule.shape_facts.push_back(facts_of(state, candidate));
    const auto [rate, size] = schedule.shape_facts[candidate.shape];
    const Qos* qos = state.site.find_qos(spec.qos);
    candidate.points = static_cast<float>((qos == nullptr ? 0 : qos->priority) - spec.nice);
    candidate.size = static_cast<float>(size);
    candidate.half_age_wait =
        half_age_wait_of(schedule.backlog.shapes()[candidate.shape].need, candidate.limit);
    // A little under, or a float's rounding would turn away a job that just fits.
    constexpr double kJustUnder = 1 - 1e-6;
    candidate.cost = static_cast<float>(kJustUnder * rate * state.site.cost_of(spec.qos) *
                                        in_hours(spec.time_limit.value_or(Seconds{0})));
    if (!spec.time_limit && !admission::budgets_over(state.site, spec.account).empty())
        candidate.cost = std::numeric_limits<float>::max();
    return candidate;
}

void count_running_job(Schedule& schedule, const Schedule::CountedJob& counted_job, int sign) {
    schedule.fair_share.count_running(counted_job.member, counted_job.rate, counted_job.started,
                                      sign);
    schedule.caps.allowances().draw(counted_job.limit_group, counted_job.gpus, counted_job.cost,
                                    sign);
}

Schedule::CountedJob counted_job_of(State& state, const Job& job, Instant now) {
    const Submission& submission = job.attempt.own_submission
                                       ? *job.attempt.own_submission
                                       : *state.entries.at(job.submission).submission;
    const JobSpec& spec = submission.spec;
    const Instant started = job.attempt.started.value_or(now);
    const double rate = admission::billing_rate(state.site, spec, job.attempt.allocation);
    Schedule::CountedJob counted_job{
        state.schedule.fair_share.member_for(submission.owner.name, spec.account),
        state.schedule.caps.limit_group_for(state.site, submission),
        rate,
        rate * in_hours(spec.time_limit.value_or(Seconds{0})),
        gpus_in(job.attempt.allocation),
        started,
        std::min(scheduler::end_after(started, spec.time_limit.value_or(Seconds::max())),
                 job.attempt.give_way_at.value_or(scheduler::kNever)),
        job.attempt.parts.size() - static_cast<std::size_t>(std::ranges::count(
                                       job.attempt.parts, Stage::ended, &Part::stage)),
        tier_of(state.site, spec.qos) | (job.attempt.is_guest ? scheduler::kGuestTier : 0),
        job.attempt.number};
    const bool is_stopping = job.state == JobState::stopping || job.attempt.ending;
    if (is_stopping) counted_job.until = std::min(counted_job.until, now + spec.stopping.grace);
    if (is_stopping || job.attempt.give_way_at) counted_job.tier = scheduler::kLeavingTier;
    return counted_job;
}

void follow_job(State& state, JobId id, Instant now) {
    Schedule& schedule = state.schedule;
    const auto old = schedule.counted_jobs.extract(id);
    if (old) count_running_job(schedule, old.mapped(), -1);
    if (!state.on_nodes.contains(id)) {
        schedule.calendar.release(id);
        schedule.has_more_room = schedule.has_more_room || !old.empty();
        return;
    }
    const Job& job = state.jobs.at(id);
    const Schedule::CountedJob& counted_job = schedule.counted_jobs[id] =
        counted_job_of(state, job, now);
    count_running_job(schedule, counted_job, 1);
    const auto outline = [](const Schedule::CountedJob& one) {
        return std::tie(one.until, one.parts, one.tier, one.attempt);
    };
    if (old && outline(old.mapped()) == outline(counted_job)) return;
    schedule.calendar.release(id);
    schedule.calendar.hold(held_allocation(job), {.owner = id,
                                                  .until = counted_job.until,
                                                  .tier = counted_job.tier,
                                                  .started = counted_job.started});
    schedule.has_more_room = schedule.has_more_room || !old.empty();
}

// A job gains no age while it is held, or waits for a time or another job.
void note_eligibility(State& state, Entry& entry, Instant now) {
    if (!entry.is_ready) {
        entry.was_kept_back = entry.was_kept_back || entry.waiting_tasks() + entry.tally.held > 0;
    } else if (std::exchange(entry.was_kept_back, false)) {
        auto eligible = std::make_shared<Submission>(*entry.submission);
        eligible->eligible = now;
        state.ledger.amend(*eligible);
        state.keep(entry, eligible);
    }
}

void follow_entry(State& state, JobId id, Instant now) {
    Schedule& schedule = state.schedule;
    const std::vector<scheduler::Candidate> before = schedule.backlog.of(id);
    std::vector<scheduler::Candidate> after;
    if (const auto entry = state.entries.find(id); entry != state.entries.end()) {
        const PackedSubmission::RepackGuard repack(entry->second.submission);
        note_eligibility(state, entry->second, now);
        if (const int tasks = state.tasks_to_start(entry->second))
            after = candidates_for(state, *entry->second.submission, tasks);
        for (scheduler::Candidate& candidate : after)
            candidate.since = std::max(candidate.since, entry->second.last_start);
        schedule.opened.push_back(id);
    }
    schedule.backlog.remove(id);
    for (const scheduler::Candidate& candidate : before)
        schedule.fair_share.count_waiting(candidate.member, -1);
    for (const scheduler::Candidate& candidate : after) {
        schedule.backlog.add(candidate);
        schedule.fair_share.count_waiting(candidate.member, 1);
    }
    const bool is_same = std::ranges::equal(
        before, after, [](const scheduler::Candidate& one, const scheduler::Candidate& other) {
            return std::tie(one.shape, one.limit, one.limit_group, one.member) ==
                   std::tie(other.shape, other.limit, other.limit_group, other.member);
        });
    if (!after.empty() && (!is_same || after[0].tasks > before[0].tasks))
        schedule.newcomers.push_back(id);
    if (is_same || before.empty()) return;
    if (std::erase_if(schedule.bookings,
                      [&](const scheduler::Booking& booking) { return booking.job == id; }) > 0)
        schedule.has_more_room = true;
}

void start_afresh(State& state, Instant now) {
    Schedule& schedule = state.schedule;
    for (const auto& [id, counted_job] : std::exchange(schedule.counted_jobs, {}))
        count_running_job(schedule, counted_job, -1);
    for (const scheduler::Candidate& candidate : schedule.backlog.candidates())
        schedule.fair_share.count_waiting(candidate.member, -1);
    if (std::exchange(schedule.is_new_site, false))
        schedule.read_decayed_usage(state.site, state.ledger);
    schedule.calendar = scheduler::Calendar(state.nodes, state.commitments.reservations);
    schedule.backlog = scheduler::Backlog(state.nodes);
    schedule.caps = Caps(state.site, state.ledger, now);
    schedule.shape_facts.clear();
    schedule.is_stale = false;
    schedule.has_more_room = true;
    schedule.touched_jobs = state.on_nodes;
    for (const auto& [id, entry] : state.entries)
        schedule.touched_entries.insert(schedule.touched_entries.end(), id);
}

}  // namespace

Schedule::Schedule(const Site& site, Ledger& ledger)
    : fair_share(site.accounts, site.scheduling.half_life) {
    read_decayed_usage(site, ledger);
}

void Schedule::read_decayed_usage(const Site& site, Ledger& ledger) {
    fair_share = scheduler::FairShare(site.accounts, site.scheduling.half_life);
    for (const DecayedUsage& decayed : ledger.decayed_usage()) fair_share.restore(decayed);
}

std::vector<scheduler::Candidate> candidates_for(State& state, const Submission& submission,
                                                 int tasks) {
    const Site& site = state.site;
    std::vector<scheduler::Candidate> found;
    const auto add = [&](const Submission& as, int option, const Queue* home) {
        const Queue* queue = site.find_queue(as.spec.queue);
        if (queue == nullptr) return;
        const bool is_guest = option >= admission::kFirstGuestOption;
        scheduler::Terms terms{as.spec.resources,
                               *queue,
                               home,
                               is_guest,
                               {},
                               tier_of(site, as.spec.qos),
                               is_guest ? 0 : evicted_by(site, as.spec.qos)};
        for (const NodeReservation& reservation : state.commitments.reservations) {
            if (admission::may_use(reservation, as)) terms.passes.push_back(reservation.name);
        }
        scheduler::Candidate candidate = candidate_for(state, as, terms);
        candidate.option = option;
        candidate.tasks = tasks;
        if (!is_guest || !state.schedule.backlog.scope_of(candidate).nodes.empty())
            found.push_back(candidate);
    };
    add(submission, 0, nullptr);
    for (int option = 1; option <= std::ssize(submission.alternatives); ++option)
        add(admission::under_option(submission, site, option), option, nullptr);
    const Queue* home = site.find_queue(submission.spec.queue);
    for (const Queue& host : site.queues) {
        if (home == nullptr || !admission::is_guest_of(submission, host)) continue;
        const int option =
            admission::kFirstGuestOption + static_cast<int>(&host - site.queues.data());
        add(admission::under_option(submission, site, option), option,
            admission::accepts_other_architectures(submission.spec, host) ? nullptr : home);
    }
    return found;
}

void catch_up(State& state, Instant now) {
    Schedule& schedule = state.schedule;
    schedule.as_of = now;
    const auto renewal = schedule.caps.next_renewal();
    if (schedule.is_stale || schedule.backlog.is_cluttered() || (renewal && *renewal <= now))
        start_afresh(state, now);
    for (const JobId id : std::exchange(schedule.touched_jobs, {})) follow_job(state, id, now);
    for (const JobId id : std::exchange(schedule.touched_entries, {})) follow_entry(state, id, now);
}

scheduler::Situation situation_of(const State& state, Instant now) {
    const Schedule& schedule = state.schedule;
    return {now, state.site.scheduling, schedule.fair_share.factors(now),
            schedule.caps.allowances(), schedule.bookings};
}

Wait wait_in_backlog(const State& state, const Entry& entry) {
    const Schedule& schedule = state.schedule;
    if (state.site.find_queue(entry.submission.outline().brief.queue) == nullptr &&
        (entry.is_plain() || entry.submission->alternatives.empty()))
        return Wait::queue_removed;
    std::optional<Wait> obstacle;
    for (const scheduler::Candidate& candidate : schedule.is_stale
                                                     ? std::vector<scheduler::Candidate>{}
                                                     : schedule.backlog.of(entry.id())) {
        const scheduler::Scope& scope = schedule.backlog.scope_of(candidate);
        const scheduler::Shape& shape = schedule.backlog.shapes()[candidate.shape];
        const scheduler::Allowance left =
            schedule.caps.allowances().tightest(candidate.limit_group);
        const auto is_reserved = [&](std::uint32_t node) {
            return schedule.calendar.lanes()[node].open_until(&scope.passes) <
                   scheduler::end_after(schedule.as_of, candidate.limit);
        };
        if (scope.is_guest) continue;
        if (!left.covers(std::max(shape.need.total.gpus, shape.resources.exclusive ? 1 : 0),
                         candidate.cost)) {
            obstacle = left.credit > 0 && left.credit >= candidate.cost ? Wait::over_limit
                                                                        : Wait::over_budget;
        } else if (shape.is_stranded) {
            obstacle = Wait::nodes_unavailable;
        } else if (std::ranges::all_of(scope.nodes, is_reserved)) {
            obstacle = Wait::reserved;
        } else {
            return schedule.has_booking(candidate.job) ? Wait::resources : Wait::priority;
        }
    }
    return obstacle.value_or(Wait::priority);
}

}  // namespace berth::controller
