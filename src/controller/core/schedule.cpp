#include "controller/core/schedule.h"

#include <algorithm>
#include <tuple>

#include "controller/admission/entitlement.h"
#include "controller/core/attempts.h"
#include "controller/core/state.h"
#include "controller/scheduler/overdue.h"

namespace berth::controller {
namespace {

constexpr std::size_t kLargeBacklog = 10'000;
// Each start changes the priorities, so a short backlog is ranked again after every start. A long
// one cannot afford that, and gets one more start in each pass for every so many candidates.
constexpr std::size_t kCandidatesForEachStart = 1000;
constexpr int kMostPassesWithoutAction = 4;

bool holds_the_same(const Schedule::CountedJob& one, const Schedule::CountedJob& other) {
    return std::tie(one.until, one.open_parts, one.tier, one.attempt) ==
           std::tie(other.until, other.open_parts, other.tier, other.attempt);
}

bool asks_the_same(const Candidate& one, const Candidate& other) {
    return std::tie(one.shape, one.limit, one.limit_group, one.member) ==
           std::tie(other.shape, other.limit, other.limit_group, other.member);
}

}  // namespace

Schedule::Schedule(State& state, const std::vector<FirmBooking>& stored)
    : state_(state), fair_share_(state.site().accounts, state.site().scheduling.half_life) {
    read_fair_share();
    learn_from_history();
    for (const auto& [job, option] : stored)
        bookings_.push_back({.job = job, .option = option, .is_firm = true});
}

void Schedule::read_fair_share() {
    const Site& site = state_.site();
    fair_share_ = scheduler::FairShare(site.accounts, site.scheduling.half_life);
    for (const DecayedUsage& usage : state_.ledger().decayed_usage()) fair_share_.restore(usage);
}

void Schedule::note_node(const std::string& node) {
    // A stale calendar may point at nodes that have moved.
    if (!is_stale_) calendar_.refresh(node);
    has_more_room_ = true;
    ++revision_;
}

void Schedule::catch_up(Instant now) {
    as_of_ = now;
    const auto renewal = caps_.next_renewal();
    const bool has_budget_renewed = renewal && *renewal <= now;
    const bool is_cluttered = !is_being_rebuilt() && backlog_.is_cluttered();
    if (is_stale_ || is_cluttered || has_budget_renewed) {
        // Emptying a large view is work enough for one stretch.
        const bool is_large = backlog_.candidates().size() > kLargeBacklog;
        begin_rebuild(now);
        if (is_large) return;
    }
    if (is_behind()) ++revision_;

    std::size_t left = stretch_;
    for (; left > 0 && !touched_jobs_.empty(); --left)
        follow_job(touched_jobs_.extract(touched_jobs_.begin()).value(), now);
    for (; left > 0 && !touched_entries_.empty(); --left)
        follow_entry(touched_entries_.extract(touched_entries_.begin()).value(), now);
    if (rebuilt_up_to_) follow_unread_entries(left, now);

    if (!is_behind() && !owners_to_revise_.empty()) revise_estimates();
}

void Schedule::catch_up_in_full(Instant now) {
    catch_up(now);
    while (is_behind()) catch_up(now);
}

void Schedule::follow_unread_entries(std::size_t most, Instant now) {
    rebuilt_up_to_ = visit_entries(state_.entries(), rebuilt_up_to_.value_or(0), most,
                                   [&](const Entry& entry) { follow_entry(entry.id(), now); });
    if (!rebuilt_up_to_) stretch_ = kStretch;
}

// Empties the view, so that catch_up() puts every job and entry back.
void Schedule::begin_rebuild(Instant now) {
    // A stream of changes must not keep every job from starting. So each rebuilding that is cut
    // short makes the stretches of the next one longer.
    if (rebuilt_up_to_) stretch_ += stretch_ / 4;

    for (const auto& [id, job] : counted_jobs_) count_running(job, -1);
    counted_jobs_.clear();
    count_waiting(backlog_.candidates(), -1);
    if (is_new_site_) read_fair_share();

    calendar_ = scheduler::Calendar(state_.nodes(), state_.reservations(), state_.site().licenses);
    backlog_ = scheduler::Backlog(state_.nodes());
    backlog_.reserve(state_.entries().size());
    caps_ = Caps(state_.site(), state_.ledger(), now);
    shape_facts_.clear();
    offered_own_requests_.clear();
    is_stale_ = false;
    is_new_site_ = false;
    has_more_room_ = true;
    ++revision_;
    ++generation_;

    touched_jobs_ = state_.on_nodes();
    touched_entries_.clear();
    newcomers_.clear();
    rebuilt_up_to_ = 0;
}

void Schedule::follow_job(JobId id, Instant now) {
    const auto before = counted_jobs_.extract(id);
    if (before) count_running(before.mapped(), -1);
    if (!state_.on_nodes().contains(id)) {
        calendar_.release(id);
        run_times_.note_end(id, now);
        if (before) has_more_room_ = true;
        return;
    }

    const Job& job = state_.job(id);
    const CountedJob after = count_of(job, now);
    counted_jobs_[id] = after;
    count_running(after, 1);
    if (before && holds_the_same(before.mapped(), after)) return;

    calendar_.release(id);
    calendar_.hold(held_allocation(job), {.owner = id,
                                          .until = after.until,
                                          .tier = after.tier,
                                          .started = after.started,
                                          .width = after.width,
                                          .group = after.group});
    if (before) has_more_room_ = true;
}

void Schedule::follow_entry(JobId id, Instant now) {
    std::vector<Candidate> after;
    bool goes_first = false;
    if (const auto found = state_.entries().find(id); found != state_.entries().end()) {
        const Entry& entry = found->second;
        const PackedSubmission::RepackGuard repack(entry.submission);
        state_.update_eligibility(id, now);
        const int tasks = state_.tasks_to_start(entry);
        if (tasks > 0) after = candidates_for(*entry.submission, tasks);
        for (Candidate& candidate : after)
            candidate.since = std::max(candidate.since, entry.last_start);
        goes_first = entry.has_task_going_first();
        unpacked_.push_back(id);
    }
    offer(id, after, goes_first);
    follow_own_requests(id);
}

void Schedule::follow_own_requests(JobId id) {
    const auto found = state_.entries().find(id);
    std::set<JobId> present;
    if (found != state_.entries().end())
        std::ranges::copy(found->second.with_own_request, std::inserter(present, present.end()));
    if (const auto earlier = offered_own_requests_.extract(id)) {
        for (const JobId job : earlier.mapped()) {
            if (!present.contains(job)) offer(-job, {}, false);
        }
    }
    if (present.empty()) return;

    offered_own_requests_[id] = present;
    const Submission& array = *found->second.submission;
    for (const JobId member : present) {
        const Job& job = state_.job(member);
        // The owner's groups and the place in line are kept up to date only for the array.
        Submission request = *job.own_request;
        request.groups = array.groups;
        request.eligible = array.eligible;
        request.requeued_after = array.requeued_after;

        const int tasks = state_.tasks_to_start(job);
        std::vector<Candidate> candidates;
        if (tasks > 0) candidates = candidates_for(request, tasks);
        for (Candidate& candidate : candidates) candidate.job = backlog_id_of(job);
        offer(backlog_id_of(job), candidates, job.goes_first);
    }
}

void Schedule::offer(JobId backlog_id, const std::vector<Candidate>& candidates, bool goes_first) {
    const std::vector<Candidate> before = backlog_.of(backlog_id);
    backlog_.remove(backlog_id);
    count_waiting(before, -1);
    for (const Candidate& candidate : candidates) backlog_.add(candidate);
    count_waiting(candidates, 1);
    if (goes_first && !candidates.empty()) {
        backlog_.put_first(backlog_id);
        // A job that goes first may displace a firm booking, which leaves room for other jobs.
        has_more_room_ = true;
    }

    const bool is_same = std::ranges::equal(before, candidates, asks_the_same);
    if (!candidates.empty() && (!is_same || candidates[0].tasks > before[0].tasks))
        newcomers_.push_back(backlog_id);

    // A booking was made for the old request, and others may now use its nodes.
    if (!is_same && !before.empty() && has_booking(backlog_id)) {
        std::erase_if(bookings_,
                      [&](const scheduler::Booking& booking) { return booking.job == backlog_id; });
        has_more_room_ = true;
    }
}

// With no more room than at the last pass, the jobs that found none then would find none now. Such
// a pass offers only the newcomers, and the jobs whose bookings must be made again.
scheduler::Plan Schedule::run_pass(Instant now) {
    ++revision_;
    const bool offers_all = has_more_room_;
    std::vector<JobId> in_question = std::exchange(newcomers_, {});
    for (const scheduler::Booking& booking : bookings_) in_question.push_back(booking.job);

    std::vector<Candidate> few;
    if (!offers_all) {
        for (const JobId id : std::set(in_question.begin(), in_question.end()))
            std::ranges::copy(backlog_.of(id), std::back_inserter(few));
    }
    scheduler::Plan plan;
    if (backlog_.candidates().empty()) {
        bookings_.clear();
    } else {
        const auto most_starts = 1 + (backlog_.candidates().size() / kCandidatesForEachStart);
        plan = scheduler::make_plan(offers_all ? backlog_.candidates() : few, backlog_, calendar_,
                                    situation(now), static_cast<int>(most_starts));
    }

    // A newcomer that displaces a booking may have freed nodes for jobs that were not offered.
    const auto old_bookings = std::exchange(bookings_, std::move(plan.bookings));
    const auto is_displaced = [&](const scheduler::Booking& old) { return !has_booking(old.job); };
    has_more_room_ =
        !plan.is_complete || (!offers_all && std::ranges::any_of(old_bookings, is_displaced));

    // Passes that only move bookings about must come to an end, or the controller would never
    // answer.
    const bool has_acted = !plan.starts.empty() || !plan.evictions.empty();
    passes_without_action_ = has_more_room_ && !has_acted ? passes_without_action_ + 1 : 0;
    if (passes_without_action_ >= kMostPassesWithoutAction) {
        has_more_room_ = false;
        passes_without_action_ = 0;
    }

    std::ranges::copy(in_question, std::back_inserter(to_announce_));
    for (const scheduler::Booking& booking : bookings_) to_announce_.push_back(booking.job);
    return plan;
}

// The latest come first, so that the news of a pass does not wait behind that of a rebuilding.
std::vector<JobId> Schedule::take_to_announce() {
    const std::size_t count = std::min(to_announce_.size(), kStretch);
    const std::span<const JobId> latest = std::span(to_announce_).last(count);
    std::vector<JobId> taken(latest.begin(), latest.end());
    to_announce_.resize(to_announce_.size() - count);
    if (to_announce_.empty()) to_announce_.shrink_to_fit();
    return taken;
}

void Schedule::note_start(const scheduler::StartDecision& decision, JobId job) {
    if (decision.due)
        run_times_.note_early_start(job, decision.candidate.kind.owner, *decision.due);
    scheduler::count_overdue_lead(backlog_, decision, state_.site().scheduling);
}

scheduler::Plan Schedule::try_pass(std::span<const Candidate> offered, scheduler::Calendar calendar,
                                   scheduler::Situation situation, int most_starts) {
    return scheduler::make_plan(offered, backlog_, calendar, std::move(situation), most_starts);
}

DecayedUsage Schedule::settle(const Job& job, Instant started, Instant ended) {
    const JobSpec& spec = state_.spec_of(job);
    const double rate = admission::billing_rate(state_.site(), spec, job.attempt.allocation);
    caps_.spend(state_.site(), spec.account, rate, started, ended);
    const auto member = fair_share_.member_for(state_.owner_of(job).name, spec.account);
    return fair_share_.settle(member, rate, started, ended);
}

void Schedule::count_waiting(std::span<const Candidate> candidates, int sign) {
    for (const Candidate& candidate : candidates) fair_share_.count_waiting(candidate.member, sign);
}

void Schedule::count_running(const CountedJob& job, int sign) {
    fair_share_.count_running(job.member, job.rate, job.started, sign);
    caps_.allowances().draw(job.limit_group, job.gpu_thousandths, job.cost, sign);
}

scheduler::Situation Schedule::situation(Instant now) const {
    return {.now = now,
            .policy = state_.site().scheduling,
            .fair_share = fair_share_.factors(now),
            .allowances = caps_.allowances(),
            .bookings = bookings_,
            .distrusted = run_times_.distrusted(now)};
}

bool Schedule::has_booking(JobId job) const {
    return std::ranges::find(bookings_, job, &scheduler::Booking::job) != bookings_.end();
}

std::vector<FirmBooking> Schedule::firm_bookings() const {
    std::vector<FirmBooking> firm;
    for (const scheduler::Booking& booking : bookings_) {
        if (booking.is_firm) firm.push_back({booking.job, booking.option});
    }
    return firm;
}

}  // namespace berth::controller
