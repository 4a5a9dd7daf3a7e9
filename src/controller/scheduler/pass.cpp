#include "controller/scheduler/pass.h"

#include <algorithm>
#include <map>
#include <utility>

#include "controller/scheduler/fit_filter.h"
#include "controller/scheduler/overdue.h"
#include "controller/scheduler/planner.h"

namespace berth::scheduler {
namespace {

// Far beyond any priority, yet small enough that a double keeps the priority's own digits. It puts
// an overdue job before all others, and guests after all others.
constexpr double kBeyondAnyPriority = 1e8;
// Each booking is worked out again in every pass.
constexpr std::size_t kMostBookings = 64;
// A shorter line is quicker to go through than to filter.
constexpr std::size_t kLineWorthFiltering = 32;

// A candidate's place in the line.
struct Turn {
    double priority = 0;
    const Candidate* candidate = nullptr;

    bool is_overdue() const { return priority == kBeyondAnyPriority; }
    // Whether `left` comes later. A turn with no candidate comes last.
    friend bool operator<(const Turn& left, const Turn& right) {
        if (left.candidate == nullptr || right.candidate == nullptr)
            return right.candidate != nullptr;
        if (left.priority != right.priority) return left.priority < right.priority;
        return std::pair(left.candidate->rank, left.candidate->option) >
               std::pair(right.candidate->rank, right.candidate->option);
    }
};

bool has_waited_longer(const Candidate& one, const Candidate* other) {
    return other == nullptr ||
           std::pair(one.since, one.rank) < std::pair(other->since, other->rank);
}

class Pass {
public:
    Pass(std::span<const Candidate> offered, Backlog& backlog, Calendar& calendar,
         Situation situation, int most_starts)
        : offered_(offered),
          backlog_(backlog),
          calendar_(calendar),
          situation_(std::move(situation)),
          planner_(backlog, calendar, situation_, most_starts),
          filter_(backlog, calendar, situation_.now),
          claimed_nodes_(calendar.lanes().size()),
          scope_states_(backlog.scopes().size()) {}

    Plan run() {
        if (!backlog_.going_first().empty()) serve_those_going_first();
        keep_firm_bookings();
        if (planner_.may_start_more()) line_up();
        while (!turns_.empty() && planner_.may_start_more()) take(next_turn());
        return planner_.finish();
    }

private:
    enum class ScopeState : std::uint8_t {
        first_blocked_in_line,  // of the scope's jobs that cannot fit, only the first has a turn
        all_in_line,
        claimed,  // one of the scope's jobs is waiting, so the others can only be backfilled
    };

    // One task of each job that goes first starts, or else books, before any other job's turn.
    void serve_those_going_first() {
        std::map<JobId, std::vector<const Candidate*>> options;
        for (const Candidate& candidate : offered_) {
            if (backlog_.going_first().contains(candidate.job) &&
                !backlog_.scope_of(candidate).is_guest)
                options[candidate.job].push_back(&candidate);
        }
        for (auto& [job, candidates] : options) {
            std::ranges::sort(candidates, {}, &Candidate::option);
            serve_first(candidates);
        }
    }

    void serve_first(const std::vector<const Candidate*>& options) {
        const Candidate* without_room = nullptr;
        for (const Candidate* option : options) {
            if (!planner_.is_allowed(*option)) continue;
            const std::size_t starts_before = planner_.start_count();
            const Planner::Result result = planner_.serve(*option, false);
            if (result == Planner::Result::served) {
                // Another task of its array may be going first too.
                const bool has_started = planner_.start_count() > starts_before;
                if (has_started && planner_.tasks_left(*option) > 0)
                    planner_.ask_for_another_pass();
                return;
            }
            if (result == Planner::Result::no_room && without_room == nullptr)
                without_room = option;
        }
        if (without_room != nullptr)
            wait(*without_room, {.is_firm = planner_.booking_count() < kMostBookings});
    }

    // Every firm booking is first held where it was, and only then is each let go and placed again.
    // So a booking that moves to an earlier time can never push another one back.
    void keep_firm_bookings() {
        struct Kept {
            Booking booking;
            Candidate candidate;
            JobId hold;
        };
        std::vector<Kept> kept;
        for (const Booking& booking : situation_.bookings) {
            if (!booking.is_firm || backlog_.going_first().contains(booking.job)) continue;
            for (const Candidate& candidate : backlog_.of(booking.job)) {
                if (candidate.option != booking.option) continue;
                const JobId hold = planner_.reserve_slot(candidate, booking.opening);
                kept.push_back({.booking = booking, .candidate = candidate, .hold = hold});
            }
        }

        for (const auto& [booking, candidate, hold] : kept) {
            calendar_.release(hold);
            if (planner_.tasks_left(candidate) == 0 || !planner_.is_allowed(candidate)) continue;
            const Planner::Result result = planner_.serve(candidate, booking.is_overdue);
            if (result == Planner::Result::no_room) wait(candidate, booking);
        }
        // The filter has yet to look at the calendar, so it has nothing to catch up with.
        planner_.take_narrowing();
    }

    // This loop runs over the whole backlog, and is most of the time of a pass.
    void line_up() {
        const std::vector<Allowance> allowances = planner_.allowance_by_group();
        std::vector<Turn> first_blocked(scope_states_.size());
        std::vector<const Candidate*> most_overdue(scope_states_.size());
        for (const Candidate& candidate : offered_) {
            const bool may_fit = filter_.may_fit(candidate);
            if (filter_.is_stranded(candidate) || is_over_limit(candidate, allowances)) continue;

            const std::uint32_t scope = filter_.scope_of(candidate);
            const Turn turn = turn_of(candidate);
            if (may_fit) {
                turns_.push_back(turn);
            } else {
                first_blocked[scope] = std::max(first_blocked[scope], turn);
            }
            if (situation_.is_overdue(candidate) &&
                has_waited_longer(candidate, most_overdue[scope]))
                most_overdue[scope] = &candidate;
        }

        // A guest never waits for nodes, and never goes first.
        for (std::uint32_t scope = 0; scope < scope_states_.size(); ++scope) {
            if (is_for_guests(scope)) continue;
            if (first_blocked[scope].candidate != nullptr) turns_.push_back(first_blocked[scope]);
            if (most_overdue[scope] != nullptr &&
                may_overdue_go_first(backlog_.scopes()[scope], situation_.policy))
                turns_.push_back({kBeyondAnyPriority, most_overdue[scope]});
        }
        std::ranges::make_heap(turns_, std::less{});
    }

    bool is_over_limit(const Candidate& candidate, const std::vector<Allowance>& allowances) const {
        if (candidate.limit_group == kNoLimitGroup) return false;
        return !allowances[candidate.limit_group].covers(
            backlog_.shape_of(candidate).gpu_thousandths(), candidate.cost);
    }

    Turn turn_of(const Candidate& candidate) const {
        const double handicap = is_for_guests(filter_.scope_of(candidate)) ? kBeyondAnyPriority : 0;
        return {situation_.priority_of(candidate) - handicap, &candidate};
    }

    Turn next_turn() {
        std::ranges::pop_heap(turns_, std::less{});
        const Turn turn = turns_.back();
        turns_.pop_back();
        return turn;
    }

    void take(const Turn& turn) {
        const Candidate& candidate = *turn.candidate;
        const std::uint32_t scope = filter_.scope_of(candidate);
        const bool is_guest = is_for_guests(scope);
        const bool was_blocked = !filter_.may_fit(candidate);
        const bool may_be_backfilled = situation_.policy.backfill && !is_guest;
        if (!may_be_backfilled && is_claimed(scope)) return;

        const bool ran_out_of_room = serve_tasks(turn);
        if (ran_out_of_room) {
            filter_.rule_out(candidate);
            if (!is_guest && scope_states_[scope] != ScopeState::claimed)
                wait(candidate, {.is_overdue = turn.is_overdue()});
            drop_hopeless_turns();
        }

        // The first blocked job of this scope reserved no nodes, so the jobs behind it get their
        // turn to reserve.
        if (was_blocked && !is_guest && scope_states_[scope] == ScopeState::first_blocked_in_line)
            line_up_blocked(scope);
    }

    // Serves as many of the candidate's tasks as it can. Returns whether the next found no room.
    bool serve_tasks(const Turn& turn) {
        const Candidate& candidate = *turn.candidate;
        while (planner_.tasks_left(candidate) > 0 && planner_.may_start_more() &&
               planner_.is_allowed(candidate) && !filter_.is_stranded(candidate)) {
            if (!filter_.may_fit(candidate)) return true;
            const Planner::Result result = planner_.serve(candidate, turn.is_overdue());
            if (result == Planner::Result::no_room) return true;
            // Being overdue earns an array one task, and not all of them.
            if (result == Planner::Result::over_limit || turn.is_overdue()) break;
        }
        return false;
    }

    // The candidate has no room now. It books if it may, and claims its scope either way.
    void wait(const Candidate& candidate, const Booking& booking) {
        const std::uint32_t scope = backlog_.shape_of(candidate).scope;
        const bool lacks_licenses = planner_.lacks_licenses(candidate);
        const bool may_book =
            booking.is_firm || (!is_claimed(scope) && planner_.booking_count() < kMostBookings);
        if (may_book) {
            const bool will_have_room = planner_.book(candidate, booking);
            if (!will_have_room) {
                // A job that the nodes in service can never hold must not keep others waiting.
                filter_.strand(candidate);
                return;
            }
        }
        scope_states_[scope] = ScopeState::claimed;
        // The wait for a licence may be long, and other jobs must be able to book meanwhile.
        if (lacks_licenses) return;
        for (const auto node : backlog_.scopes()[scope].nodes) claimed_nodes_[node] = true;
    }

    void line_up_blocked(std::uint32_t scope) {
        scope_states_[scope] = ScopeState::all_in_line;
        for (const Candidate& candidate : offered_) {
            if (filter_.scope_of(candidate) == scope && !filter_.may_fit(candidate))
                turns_.push_back(turn_of(candidate));
        }
        std::ranges::make_heap(turns_, std::less{});
    }

    // After a start or a booking, most candidates in the line no longer fit. Those that could not
    // book either are dropped together, which is quicker than giving each its turn.
    void drop_hopeless_turns() {
        const bool is_narrower = planner_.take_narrowing();
        if (!is_narrower || turns_.size() < kLineWorthFiltering) return;

        filter_.narrow();
        std::erase_if(turns_, [&](const Turn& turn) {
            const std::uint32_t scope = filter_.scope_of(*turn.candidate);
            const bool cannot_book =
                scope_states_[scope] == ScopeState::claimed || is_for_guests(scope);
            return cannot_book && !filter_.may_fit(*turn.candidate);
        });
        std::ranges::make_heap(turns_, std::less{});
    }

    bool is_for_guests(std::uint32_t scope) const { return backlog_.scopes()[scope].is_guest; }

    // Whether a job is waiting for this scope, or for another scope that shares a node with it.
    bool is_claimed(std::uint32_t scope) const {
        if (planner_.booking_count() == 0) return false;
        return scope_states_[scope] == ScopeState::claimed ||
               std::ranges::any_of(backlog_.scopes()[scope].nodes,
                                   [&](auto node) { return claimed_nodes_[node]; });
    }

    std::span<const Candidate> offered_;
    const Backlog& backlog_;
    Calendar& calendar_;
    Situation situation_;
    Planner planner_;
    FitFilter filter_;

    std::vector<Turn> turns_;  // a heap, with the next turn on top
    std::vector<bool> claimed_nodes_;
    std::vector<ScopeState> scope_states_;
};

}  // namespace

Plan make_plan(std::span<const Candidate> offered, Backlog& backlog, Calendar& calendar,
               Situation situation, int most_starts) {
    return Pass(offered, backlog, calendar, std::move(situation), most_starts).run();
}

}  // namespace berth::scheduler
