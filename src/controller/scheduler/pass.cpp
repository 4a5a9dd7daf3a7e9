#include "controller/scheduler/pass.h"

#include <algorithm>
#include <map>

#include "controller/scheduler/fit_filter.h"

namespace berth::scheduler {
namespace {

// Far beyond any priority, and small enough to leave those their digits.
constexpr double kFirstOfAll = 1e8;
// Each booking is worked out again in every pass.
constexpr std::size_t kMostPromises = 64;

struct Turn {
    double priority = 0;
    const Candidate* candidate = nullptr;

    bool is_overdue() const { return priority == kFirstOfAll; }
    // Whether it comes later.
    friend bool operator<(const Turn& left, const Turn& right) {
        if (left.candidate == nullptr || right.candidate == nullptr)
            return right.candidate != nullptr;
        if (left.priority != right.priority) return left.priority < right.priority;
        return std::pair(left.candidate->rank, left.candidate->option) >
               std::pair(right.candidate->rank, right.candidate->option);
    }
};

class Pass {
public:
    Pass(std::span<const Candidate> offered, Backlog& backlog, Calendar& calendar,
         Situation situation, int most_starts)
        : offered_(offered),
          backlog_(backlog),
          calendar_(calendar),
          situation_(std::move(situation)),
          now_(situation_.now),
          starts_left_(most_starts),
          fit_filter_(backlog, calendar, now_),
          claimed_(calendar.lanes().size()),
          progress_(backlog.scopes().size()) {}

    Plan run() {
        keep_promises();
        if (starts_left_ > 0) line_up();
        while (!turns_.empty() && starts_left_ > 0) {
            std::ranges::pop_heap(turns_, std::less{});
            const Turn turn = turns_.back();
            turns_.pop_back();
            take(turn);
        }
        plan_.is_complete = plan_.is_complete && starts_left_ > 0;
        for (JobId booking = -1; booking >= last_booking_; --booking) calendar_.release(booking);
        return std::move(plan_);
    }

private:
    enum class Stand : std::uint8_t { some_lined_up, all_lined_up, claimed };
    enum class Outcome : std::uint8_t { served, no_room, over_limit };

    // All are booked where they were before any moves up, so that none can be pushed back.
    void keep_promises() {
        struct Kept {
            Booking promise;
            Candidate candidate;
            JobId booking;
        };
        std::vector<Kept> kept;
        for (const Booking& promise : situation_.bookings) {
            if (!promise.is_firm) continue;
            for (const Candidate& candidate : backlog_.of(promise.job)) {
                if (candidate.option == promise.option)
                    kept.push_back({promise, candidate, reserve_slot(candidate, promise.opening)});
            }
        }
        for (const auto& [promise, candidate, booking] : kept) {
            calendar_.release(booking);
            if (tasks_left(candidate) == 0 || !is_allowed(candidate)) continue;
            if (serve(candidate, promise.is_overdue) == Outcome::no_room) wait(candidate, promise);
        }
        is_narrower_ = false;
    }

    Turn turn_of(const Candidate& candidate) {
        const bool is_guest = backlog_.scopes()[fit_filter_.scope_of(candidate)].is_guest;
        return {situation_.priority_of(candidate) - (is_guest ? kFirstOfAll : 0), &candidate};
    }

    // Of the jobs that cannot start, only the first of each scope matters, and the one most
    // overdue.
    void line_up() {
        const Allowances& allowances = situation_.allowances;
        std::vector<Allowance> tightest;
        tightest.reserve(allowances.limit_groups.size());
        for (std::uint32_t limit_group = 0; limit_group < allowances.limit_groups.size();
             ++limit_group)
            tightest.push_back(allowances.tightest(limit_group));
        std::vector<Turn> first(progress_.size());
        std::vector<const Candidate*> oldest(progress_.size());
        for (const Candidate& candidate : offered_) {
            const bool may_fit = fit_filter_.may_fit(candidate);
            if (fit_filter_.is_stranded(candidate) ||
                (candidate.limit_group != 0 &&
                 !tightest[candidate.limit_group].covers(least_gpus(candidate), candidate.cost)))
                continue;
            const std::uint32_t scope = fit_filter_.scope_of(candidate);
            const Turn turn = turn_of(candidate);
            may_fit ? turns_.push_back(turn) : void(first[scope] = std::max(first[scope], turn));
            if (situation_.is_overdue(candidate) &&
                (oldest[scope] == nullptr ||
                 std::pair(candidate.since, candidate.rank) <
                     std::pair(oldest[scope]->since, oldest[scope]->rank)))
                oldest[scope] = &candidate;
        }
        for (std::size_t scope = 0; scope < first.size(); ++scope) {
            const Scope& terms = backlog_.scopes()[scope];
            if (terms.is_guest) continue;
            if (first[scope].candidate != nullptr) turns_.push_back(first[scope]);
            if (oldest[scope] != nullptr &&
                terms.overdue_lead < 2 * in_hours(situation_.policy.overdue))
                turns_.push_back({kFirstOfAll, oldest[scope]});
        }
        std::ranges::make_heap(turns_, std::less{});
    }

    void take(const Turn& turn) {
        const Candidate& candidate = *turn.candidate;
        const std::uint32_t scope = fit_filter_.scope_of(candidate);
        const bool is_guest = backlog_.scopes()[scope].is_guest;
        const bool could_fit = fit_filter_.may_fit(candidate);
        if ((is_guest || !situation_.policy.backfill) && is_claimed(scope)) return;
        while (tasks_left(candidate) > 0 && starts_left_ > 0 && is_allowed(candidate) &&
               !fit_filter_.is_stranded(candidate)) {
            const Outcome outcome = fit_filter_.may_fit(candidate)
                                        ? serve(candidate, turn.is_overdue())
                                        : Outcome::no_room;
            if (outcome == Outcome::served && !turn.is_overdue()) continue;
            if (outcome != Outcome::no_room) break;
            fit_filter_.rule_out(candidate);
            if (!is_guest && progress_[scope] != Stand::claimed)
                wait(candidate, {.is_overdue = turn.is_overdue()});
            thin_out();
            break;
        }
        if (!could_fit && !is_guest && progress_[scope] == Stand::some_lined_up)
            line_up_the_rest(scope);
    }

    // The one that stood for them has claimed nothing.
    void line_up_the_rest(std::uint32_t scope) {
        progress_[scope] = Stand::all_lined_up;
        for (const Candidate& candidate : offered_) {
            if (fit_filter_.scope_of(candidate) == scope && !fit_filter_.may_fit(candidate))
                turns_.push_back(turn_of(candidate));
        }
        std::ranges::make_heap(turns_, std::less{});
    }

    // After a start or a booking, most of those in line no longer fit.
    void thin_out() {
        constexpr std::size_t kWorthIt = 32;
        if (!std::exchange(is_narrower_, false) || turns_.size() < kWorthIt) return;
        fit_filter_.narrow();
        std::erase_if(turns_, [&](const Turn& turn) {
            const std::uint32_t scope = fit_filter_.scope_of(*turn.candidate);
            return (progress_[scope] == Stand::claimed || backlog_.scopes()[scope].is_guest) &&
                   !fit_filter_.may_fit(*turn.candidate);
        });
        std::ranges::make_heap(turns_, std::less{});
    }

    Window window_for(const Candidate& candidate, Instant start) const {
        return backlog_.scope_of(candidate).window(
            start, end_after(std::max(start, now_), candidate.limit));
    }
    int least_gpus(const Candidate& candidate) const {
        return backlog_.shapes()[candidate.shape].need.total.gpus;
    }
    bool is_allowed(const Candidate& candidate, int gpus = 0) const {
        return situation_.allowances.tightest(candidate.limit_group)
            .covers(std::max(gpus, least_gpus(candidate)), candidate.cost);
    }
    int tasks_left(const Candidate& candidate) const {
        const auto served = served_.find(candidate.job);
        return candidate.tasks - (served == served_.end() ? 0 : served->second);
    }

    // Whole nodes come with GPUs that the job did not count.
    bool draw_allowance(const Candidate& candidate, const Allocation& allocation) {
        const int gpus = gpus_in(allocation);
        if (!is_allowed(candidate, gpus)) return false;
        situation_.allowances.draw(candidate.limit_group, gpus, candidate.cost);
        ++served_[candidate.job];
        return true;
    }

    Outcome serve(const Candidate& candidate, bool is_overdue) {
        const Outcome outcome = try_to_start(candidate, is_overdue);
        return outcome == Outcome::no_room ? try_to_evict(candidate) : outcome;
    }

    Outcome try_to_start(const Candidate& candidate, bool is_overdue) {
        auto allocation =
            calendar_.fit(backlog_.demand_of(candidate), window_for(candidate, kPresent));
        if (!allocation) return Outcome::no_room;
        if (!draw_allowance(candidate, *allocation)) return Outcome::over_limit;
        start(candidate, std::move(*allocation), is_overdue);
        return Outcome::served;
    }

    void start(const Candidate& candidate, Allocation allocation, bool is_overdue) {
        const Shape& shape = backlog_.shapes()[candidate.shape];
        calendar_.hold(
            allocation,
            {.owner = --last_booking_, .until = end_after(now_, candidate.limit), .started = now_});
        is_narrower_ = true;
        --starts_left_;
        plan_.starts.push_back({candidate, std::move(allocation), is_overdue});
        // Its booking in another queue is void, or a job that is waiting may preempt it.
        const bool was_booked =
            std::ranges::find(plan_.bookings, candidate.job, &Booking::job) != plan_.bookings.end();
        if (was_booked || is_overdue || (shape.tier & ~kGuestTier) != 0) plan_.is_complete = false;
    }

    bool try_other_queues(const Candidate& candidate) {
        return std::ranges::any_of(backlog_.of(candidate.job), [&](const Candidate& other) {
            return other.option != candidate.option && !backlog_.scope_of(other).is_guest &&
                   try_to_start(other, false) == Outcome::served;
        });
    }

    Outcome try_to_evict(const Candidate& candidate) {
        Window window = window_for(candidate, kPresent);
        const Tiers evicts = backlog_.scope_of(candidate).evicts;
        if (evicts == 0) return Outcome::no_room;
        if (try_other_queues(candidate)) return Outcome::served;
        std::optional<Allocation> allocation;
        for (const Tiers tiers : {kLeavingTier, evicts}) {
            window.evicts = tiers;
            allocation = calendar_.fit(backlog_.demand_of(candidate), window);
            if (allocation) break;
        }
        if (!allocation) return Outcome::no_room;
        if (!draw_allowance(candidate, *allocation)) return Outcome::over_limit;

        const Instant by = now_ + situation_.policy.preempt_grace;
        for (const NodeAllocation& node_allocation : *allocation) {
            for (const JobId victim :
                 calendar_.find(node_allocation.node)->victims_for(node_allocation, window)) {
                calendar_.evict(victim, by);
                plan_.evictions.push_back({victim, candidate.job});
            }
        }
        // Nothing runs in its way, if only a lesser job's booking did.
        if (calendar_.has_room_for(*allocation,
                                   backlog_.scope_of(candidate).window(kPresent, now_))) {
            plan_.is_complete = false;
            start(candidate, std::move(*allocation), false);
            return Outcome::served;
        }
        promise(candidate, {.opening = {now_, std::move(*allocation)}, .is_firm = true});
        return Outcome::served;
    }

    void wait(const Candidate& candidate, Booking made) {
        const std::uint32_t scope = backlog_.shapes()[candidate.shape].scope;
        if (made.is_firm || (!is_claimed(scope) && plan_.bookings.size() < kMostPromises)) {
            Window window = window_for(candidate, now_ + Millis{1});
            window.evicts = backlog_.scopes()[scope].evicts;
            auto opening =
                calendar_.earliest(backlog_.demand_of(candidate), window, candidate.limit);
            if (!opening) {
                // It stands for when the nodes are back.
                made.opening = {};
                if (made.is_firm) promise(candidate, std::move(made));
                return fit_filter_.strand(candidate);
            }
            // Placement is greedy, and may not find again what it found before.
            const Opening& old = made.opening;
            if (old.start <= now_ || opening->start <= old.start ||
                !calendar_.has_room_for(old.allocation, window_for(candidate, old.start)))
                made.opening = std::move(*opening);
            made.is_firm = made.is_firm || made.is_overdue ||
                           std::ranges::any_of(made.opening.allocation,
                                               [&](const NodeAllocation& node_allocation) {
                                                   return calendar_.find(node_allocation.node)
                                                       ->has_idle_part_of(node_allocation);
                                               });
            promise(candidate, std::move(made));
        }
        progress_[scope] = Stand::claimed;
        for (const auto node : backlog_.scopes()[scope].nodes) claimed_[node] = true;
    }

    void promise(const Candidate& candidate, Booking made) {
        made.job = candidate.job;
        made.option = candidate.option;
        reserve_slot(candidate, made.opening);
        plan_.bookings.push_back(std::move(made));
    }

    JobId reserve_slot(const Candidate& candidate, const Opening& opening) {
        const Instant start = std::max(opening.start, now_ + Millis{1});
        calendar_.hold(opening.allocation,
                       {--last_booking_, start, end_after(start, candidate.limit),
                        backlog_.shapes()[candidate.shape].tier});
        is_narrower_ = true;
        return last_booking_;
    }

    bool is_claimed(std::uint32_t scope) const {
        if (plan_.bookings.empty()) return false;
        return progress_[scope] == Stand::claimed ||
               std::ranges::any_of(backlog_.scopes()[scope].nodes,
                                   [&](auto node) { return claimed_[node]; });
    }

    std::span<const Candidate> offered_;
    Backlog& backlog_;
    Calendar& calendar_;
    Situation situation_;
    Instant now_;
    int starts_left_;
    FitFilter fit_filter_;

    Plan plan_;
    std::vector<Turn> turns_;      // a heap
    std::vector<bool> claimed_;    // by node
    std::vector<Stand> progress_;  // by scope
    std::map<JobId, int> served_;  // tasks that have started, or have had room made for them
    JobId last_booking_ = 0;
    bool is_narrower_ = false;
};

}  // namespace

Plan make_plan(std::span<const Candidate> offered, Backlog& backlog, Calendar& calendar,
               Situation situation, int most_starts) {
    return Pass(offered, backlog, calendar, std::move(situation), most_starts).run();
}

}  // namespace berth::scheduler
