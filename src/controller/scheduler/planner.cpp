#include "controller/scheduler/planner.h"

#include <algorithm>
#include <utility>

namespace berth::scheduler {
namespace {

// How long a job with an estimate waits before its booking can become firm. Meanwhile shorter jobs
// may take the booking, which wastes at most this much idle time. A job with no estimate is ranked
// by its time limit, and so is at a disadvantage already; its booking can be firm at once.
constexpr Seconds kWaitBeforeFirm = std::chrono::hours{1};

}  // namespace

Planner::Planner(const Backlog& backlog, Calendar& calendar, const Situation& situation,
                 int most_starts)
    : backlog_(backlog),
      calendar_(calendar),
      situation_(situation),
      now_(situation.now),
      allowances_(situation.allowances),
      starts_left_(most_starts) {}

Plan Planner::finish() {
    for (JobId hold = -1; hold >= last_hold_; --hold) calendar_.release(hold);
    if (starts_left_ <= 0) plan_.is_complete = false;
    return std::move(plan_);
}

int Planner::tasks_left(const Candidate& candidate) const {
    const auto served = served_.find(candidate.job);
    return candidate.tasks - (served == served_.end() ? 0 : served->second);
}

bool Planner::take_narrowing() { return std::exchange(is_narrower_, false); }

Window Planner::window_for(const Candidate& candidate, Instant start) const {
    const Instant end = end_after(std::max(start, now_), candidate.limit);
    return backlog_.window_of(candidate, start, end);
}

bool Planner::lacks_licenses(const Candidate& candidate) const {
    return !calendar_.licenses().has_room_for(backlog_.shape_of(candidate).resources.licenses,
                                              window_for(candidate, kPresent));
}

bool Planner::is_allowed(const Candidate& candidate) const { return is_allowed(candidate, 0); }

bool Planner::is_allowed(const Candidate& candidate, std::int64_t gpu_thousandths) const {
    const std::int64_t asked = backlog_.shape_of(candidate).gpu_thousandths();
    return allowances_.tightest(candidate.limit_group)
        .covers(std::max(gpu_thousandths, asked), candidate.cost);
}

std::vector<Allowance> Planner::allowance_by_group() const {
    std::vector<Allowance> tightest;
    tightest.reserve(allowances_.limit_groups.size());
    for (std::uint32_t group = 0; group < allowances_.limit_groups.size(); ++group)
        tightest.push_back(allowances_.tightest(group));
    return tightest;
}

// The limits are checked again here, since whole nodes come with GPUs that the job did not ask for.
bool Planner::draw_allowance(const Candidate& candidate, const Allocation& allocation) {
    const std::int64_t gpu_thousandths = gpu_thousandths_in(allocation);
    if (!is_allowed(candidate, gpu_thousandths)) return false;
    allowances_.draw(candidate.limit_group, gpu_thousandths, candidate.cost);
    ++served_[candidate.job];
    return true;
}

Planner::Result Planner::serve(const Candidate& candidate, bool is_overdue) {
    Result result = try_to_start(candidate, is_overdue);
    if (result == Result::no_room) result = try_to_start_early(candidate, is_overdue);
    if (result != Result::no_room || backlog_.scope_of(candidate).evicts == 0) return result;

    // Nobody is preempted for a job that has room in another of its queues.
    if (try_other_queues(candidate)) return Result::served;
    return try_to_preempt(candidate);
}

Planner::Result Planner::try_to_start(const Candidate& candidate, bool is_overdue) {
    auto allocation = calendar_.fit(backlog_.demand_of(candidate), window_for(candidate, kPresent));
    if (!allocation) return Result::no_room;
    if (!draw_allowance(candidate, *allocation)) return Result::over_limit;
    start(candidate, std::move(*allocation), is_overdue);
    return Result::served;
}

// In a gap before a booking, which only the job's estimate fits. run_times.h has the rules.
Planner::Result Planner::try_to_start_early(const Candidate& candidate, bool is_overdue) {
    if (slots_.empty() || !candidate.may_start_early() ||
        std::ranges::binary_search(situation_.distrusted, candidate.kind.owner)) {
        return Result::no_room;
    }
    auto allocation =
        calendar_.fit(backlog_.demand_of(candidate),
                      backlog_.window_of(candidate, kPresent, now_ + candidate.likely_run()));
    const auto due = allocation ? first_slot_put_off(candidate, *allocation) : std::nullopt;
    if (!due) return Result::no_room;
    if (!draw_allowance(candidate, *allocation)) return Result::over_limit;

    start(candidate, std::move(*allocation), is_overdue);
    plan_.starts.back().due = due;
    // The bookings must make way for the job's limit.
    ask_for_another_pass();
    return Result::served;
}

// When the first booking begins that the job would put off by running to its limit. Empty if it may
// not put off one of them, or would run into a reservation.
std::optional<Instant> Planner::first_slot_put_off(const Candidate& candidate,
                                                   const Allocation& allocation) const {
    const Instant end = end_after(now_, candidate.limit);
    const Strings nodes = nodes_of(allocation);
    const auto is_reserved = [&](const std::string& node) {
        return calendar_.find(node)->open_until(&backlog_.scope_of(candidate).reservations) < end;
    };
    if (std::ranges::any_of(nodes, is_reserved)) return std::nullopt;

    std::optional<Instant> first;
    for (const Slot& slot : slots_) {
        const bool is_overlapped =
            slot.job != candidate.job && slot.start < end &&
            std::ranges::find_first_of(slot.nodes, nodes) != slot.nodes.end();
        if (!is_overlapped) continue;
        if (end > slot.latest_start || candidate.points < slot.points) return std::nullopt;
        first = std::min(first.value_or(slot.start), slot.start);
    }
    return first;
}

bool Planner::try_other_queues(const Candidate& candidate) {
    return std::ranges::any_of(backlog_.of(candidate.job), [&](const Candidate& other) {
        if (other.option == candidate.option || backlog_.scope_of(other).is_guest) return false;
        return try_to_start(other, false) == Result::served;
    });
}

Planner::Result Planner::try_to_preempt(const Candidate& candidate) {
    // The jobs that are leaving anyway may make enough room, and then nobody else need go.
    const Scope& scope = backlog_.scope_of(candidate);
    Window window = window_for(candidate, kPresent);
    window.now = now_;
    std::optional<Allocation> allocation;
    for (const Tiers tiers : {kLeavingTier, scope.evicts}) {
        window.evicts = tiers;
        allocation = calendar_.fit(backlog_.demand_of(candidate), window);
        if (allocation) break;
    }
    if (!allocation) return Result::no_room;
    if (!draw_allowance(candidate, *allocation)) return Result::over_limit;

    for (const NodeAllocation& wanted : *allocation)
        evict(calendar_.find(wanted.node)->victims_for(wanted, window), candidate.job);
    // After the nodes, since the jobs that leave those may free enough licences.
    evict(calendar_.licenses().victims_for(allocation->front().licenses, window), candidate.job);

    // If only a lesser job's booking was in the way, the candidate starts at once, and that job
    // must book again. Otherwise the candidate books the nodes until its victims have gone.
    if (calendar_.has_room_for(*allocation, backlog_.window_of(candidate, kPresent, now_))) {
        plan_.is_complete = false;
        start(candidate, std::move(*allocation), false);
    } else {
        add_booking(candidate, {.opening = {now_, std::move(*allocation)}, .is_firm = true});
    }
    return Result::served;
}

void Planner::evict(const std::vector<JobId>& victims, JobId for_job) {
    for (const JobId victim : victims) {
        calendar_.evict(victim, now_ + situation_.policy.preempt_grace);
        plan_.evictions.push_back({.victim = victim, .for_job = for_job});
    }
}

void Planner::start(const Candidate& candidate, Allocation allocation, bool is_overdue) {
    --last_hold_;
    calendar_.hold(allocation, {.owner = last_hold_,
                                .until = end_after(now_, candidate.limit),
                                .started = now_,
                                .group = backlog_.shape_of(candidate).extra.group});
    is_narrower_ = true;
    --starts_left_;
    plan_.starts.push_back(
        {.candidate = candidate, .allocation = std::move(allocation), .is_overdue = is_overdue});

    // Another pass is due if the job's booking in another queue is now void, if the next overdue
    // job is to have its turn, or if a job that is waiting may preempt this one.
    const bool was_booked =
        std::ranges::find(plan_.bookings, candidate.job, &Booking::job) != plan_.bookings.end();
    const bool is_preemptible = (backlog_.shape_of(candidate).tier & ~kGuestTier) != 0;
    if (was_booked || is_overdue || is_preemptible) plan_.is_complete = false;
}

bool Planner::book(const Candidate& candidate, Booking booking) {
    Window window = window_for(candidate, now_ + Millis{1});
    window.evicts = backlog_.scope_of(candidate).evicts;
    window.now = now_;
    auto earliest = calendar_.earliest(backlog_.demand_of(candidate), window, candidate.limit);
    if (!earliest) {
        // A firm booking keeps the job's place, with no nodes, until enough are back in service.
        booking.opening = {};
        if (booking.is_firm) add_booking(candidate, std::move(booking));
        return false;
    }

    // Placement is greedy, and may not find again the earlier opening that it found before.
    const Opening& old = booking.opening;
    const bool old_is_better =
        old.start > now_ && old.start < earliest->start &&
        calendar_.has_room_for(old.allocation, window_for(candidate, old.start));
    if (!old_is_better) booking.opening = std::move(*earliest);

    // Once hardware stands idle for a booking, giving the booking to another job would waste that.
    const auto has_idle_part = [&](const NodeAllocation& booked) {
        return calendar_.find(booked.node)->has_idle_part_of(booked) ||
               calendar_.licenses().has_idle_part_of(booked.licenses);
    };
    const bool may_be_overtaken =
        candidate.likely_run() < candidate.limit && now_ - candidate.since < kWaitBeforeFirm;
    const bool is_worth_keeping =
        !may_be_overtaken && std::ranges::any_of(booking.opening.allocation, has_idle_part);
    if (!booking.is_firm && (booking.is_overdue || is_worth_keeping)) {
        booking.is_firm = true;
        make_license_bookings_firm();
    }
    add_booking(candidate, std::move(booking));
    return true;
}

// Call it when a booking becomes firm. The bookings with licences are the only earlier ones that it
// can have had to wait for. Each pass serves firm bookings first, so it would overtake them unless
// they were firm too. Another pass then lets them move to other nodes, out of its way.
void Planner::make_license_bookings_firm() {
    for (Booking& booking : plan_.bookings) {
        const Allocation& allocation = booking.opening.allocation;
        if (booking.is_firm || allocation.empty() || allocation.front().licenses.empty()) continue;
        booking.is_firm = true;
        ask_for_another_pass();
    }
}

void Planner::add_booking(const Candidate& candidate, Booking booking) {
    booking.job = candidate.job;
    booking.option = candidate.option;
    reserve_slot(candidate, booking.opening);
    plan_.bookings.push_back(std::move(booking));
}

JobId Planner::reserve_slot(const Candidate& candidate, const Opening& opening) {
    const Instant start = std::max(opening.start, now_ + Millis{1});
    --last_hold_;
    calendar_.hold(opening.allocation, {.owner = last_hold_,
                                        .from = start,
                                        .until = end_after(start, candidate.limit),
                                        .tier = backlog_.shape_of(candidate).tier,
                                        .group = backlog_.shape_of(candidate).extra.group});
    is_narrower_ = true;

    // Nothing puts off a job that has preempted others, or that a fault has already set back.
    const bool can_wait = opening.start > now_ && !candidate.has_deadline &&
                          !backlog_.going_first().contains(candidate.job);
    const Instant latest = candidate.since + longest_wait_behind_early_start(situation_.policy);
    slots_.push_back({.job = candidate.job,
                      .nodes = nodes_of(opening.allocation),
                      .start = start,
                      .latest_start = can_wait ? latest : start,
                      .points = candidate.points});
    return last_hold_;
}

}  // namespace berth::scheduler
