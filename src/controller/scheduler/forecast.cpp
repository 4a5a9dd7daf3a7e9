#include "controller/scheduler/forecast.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

namespace berth::scheduler {
namespace {

class QueueSimulation {
public:
    QueueSimulation(const Backlog& backlog, Calendar calendar, Instant now, TakeSlot take_slot,
                    Lengths lengths)
        : backlog_(backlog),
          lengths_(lengths),
          take_slot_(std::move(take_slot)),
          calendar_(std::move(calendar)),
          now_(now),
          tasks_left_(std::clamp<std::size_t>(100'000 / (calendar_.lanes().size() + 1), 100, 500)) {
    }

    std::optional<Forecast> add(const Candidate& candidate) {
        Instant& horizon = horizon_of(candidate);

        std::optional<Forecast> first;
        int tasks = candidate.tasks;
        for (; tasks > 0 && tasks_left_ > 0; --tasks) {
            --tasks_left_;
            const auto opening = reserve_slot(candidate);
            if (!opening) return first;
            horizon = std::max(horizon, opening->start);
            if (opening->start >= kNever) return first;
            if (!first) first = {opening->start, nodes_of(opening->allocation)};
        }
        if (tasks == 0 || horizon >= kNever) return first;

        // The remaining tasks are not placed, and only move the horizon on.
        if (!first) first = {horizon};
        const Shape& shape = backlog_.shape_of(candidate);
        const double hours =
            in_hours(std::min<Seconds>(length_of(candidate), kForEver)) * tasks *
            part_of(capacity_of(candidate), shape.need.total, shape.gpu_fraction());
        horizon = length_of(candidate) == Seconds::max() || hours > in_hours(kForEver)
                      ? kNever
                      : horizon + Millis{static_cast<std::int64_t>(hours * 3.6e6)};
        return first;
    }

private:
    // How far the jobs so far have filled the candidate's nodes. Shares and jobs with licences have
    // scopes of their own, but wait for the same nodes as the other jobs of their queue.
    Instant& horizon_of(const Candidate& candidate) {
        Instant*& horizon = horizons_by_scope_[backlog_.shapes()[candidate.shape].scope];
        if (horizon == nullptr) {
            const Scope& scope = backlog_.scope_of(candidate);
            horizon = &horizons_
                           .try_emplace(
                               {scope.queue, scope.evicts, scope.reservations, scope.nodes}, now_)
                           .first->second;
        }
        return *horizon;
    }

    // Holds the earliest opening that any of the job's queues has.
    std::optional<Opening> reserve_slot(const Candidate& listed) {
        std::vector<Candidate> options = backlog_.of(listed.job);
        if (options.size() < 2) options = {listed};
        std::optional<Opening> best;
        Seconds limit{0};
        SharingGroup group = kNoSharing;
        for (const Candidate& candidate : options) {
            const Scope& scope = backlog_.scope_of(candidate);
            if (scope.is_guest) continue;
            Window window = backlog_.window_of(candidate, now_, now_);
            window.evicts = scope.evicts;
            window.now = now_;
            auto opening =
                calendar_.earliest(backlog_.demand_of(candidate), window, length_of(candidate));
            if (!opening || (best && best->start <= opening->start)) continue;
            best = std::move(opening);
            limit = length_of(candidate);
            group = backlog_.shape_of(candidate).extra.group;
        }
        if (!best) return std::nullopt;

        calendar_.hold(best->allocation, {.owner = -1,
                                          .from = best->start,
                                          .until = end_after(best->start, limit),
                                          .group = group});
        if (take_slot_ && best->start < kNever) take_slot_(listed, *best, limit);
        return best;
    }

    const Amount& capacity_of(const Candidate& candidate) {
        const auto [all, is_new] =
            capacities_.try_emplace(backlog_.shapes()[candidate.shape].scope);
        if (!is_new) return all->second;
        for (const auto node : backlog_.scope_of(candidate).nodes) {
            all->second.cpus += std::max(calendar_.lanes()[node].capacity().cpus, 0);
            all->second.gpus += calendar_.lanes()[node].capacity().gpus;
        }
        return all->second;
    }

    Seconds length_of(const Candidate& candidate) const {
        return lengths_ == Lengths::limits ? candidate.limit : candidate.likely_run();
    }

    const Backlog& backlog_;
    Lengths lengths_;
    TakeSlot take_slot_;
    Calendar calendar_;
    Instant now_;
    std::size_t tasks_left_;
    std::map<std::tuple<std::string, Tiers, Strings, NodeIndices>, Instant> horizons_;
    std::map<std::uint32_t, Instant*> horizons_by_scope_;
    std::map<std::uint32_t, Amount> capacities_;
};

bool is_in_line(const Candidate& candidate, const Backlog& backlog, const Situation& situation) {
    const Shape& shape = backlog.shape_of(candidate);
    if (backlog.scope_of(candidate).is_guest || shape.is_stranded) return false;
    return situation.allowances.tightest(candidate.limit_group)
        .covers(shape.gpu_thousandths(), candidate.cost);
}

// Sorts by a score, lowest first, and then by rank and option.
using Ranked = std::tuple<double, std::int64_t, int, const Candidate*>;

// Lists each job once. Those `in_front` come first.
std::vector<const Candidate*> interleave(const std::vector<const Candidate*>& in_front,
                                         const std::vector<Ranked>& by_priority,
                                         const std::vector<Ranked>& overdue) {
    std::vector<const Candidate*> order;
    std::unordered_set<JobId> listed(by_priority.size());
    const auto is_listed = [&](const Candidate* candidate) {
        return listed.contains(candidate->job);
    };
    const auto list = [&](const Candidate* candidate) {
        listed.insert(candidate->job);
        order.push_back(candidate);
    };
    for (const Candidate* candidate : in_front) {
        if (candidate != nullptr && !is_listed(candidate)) list(candidate);
    }

    // One overdue job goes before every three others, which is roughly how the passes take turns.
    auto next_overdue = overdue.begin();
    const auto list_next_overdue = [&] {
        while (next_overdue != overdue.end() && is_listed(std::get<3>(*next_overdue)))
            ++next_overdue;
        if (next_overdue != overdue.end()) list(std::get<3>(*next_overdue));
    };
    std::size_t turn = 0;
    for (const Ranked& ranked : by_priority) {
        const Candidate* candidate = std::get<3>(ranked);
        if (turn % 3 == 0 && !is_listed(candidate)) list_next_overdue();
        if (is_listed(candidate)) continue;
        list(candidate);
        ++turn;
    }
    return order;
}

}  // namespace

std::vector<const Candidate*> queue_order(std::span<const Candidate> offered,
                                          const Backlog& backlog, const Situation& situation) {
    std::vector<Ranked> by_priority;
    by_priority.reserve(offered.size());
    std::vector<Ranked> overdue;
    std::vector<const Candidate*> in_front;
    std::vector<const Candidate*> firm_bookings(situation.bookings.size());
    for (const Candidate& candidate : offered) {
        if (!is_in_line(candidate, backlog, situation)) continue;
        by_priority.emplace_back(-situation.priority_of(candidate), candidate.rank,
                                 candidate.option, &candidate);
        if (backlog.going_first().contains(candidate.job)) in_front.push_back(&candidate);
        if (situation.is_overdue(candidate))
            overdue.emplace_back(in_hours(candidate.since - situation.now), candidate.rank,
                                 candidate.option, &candidate);
        for (std::size_t i = 0; i < firm_bookings.size(); ++i) {
            const Booking& booking = situation.bookings[i];
            if (booking.is_firm && booking.job == candidate.job &&
                booking.option == candidate.option)
                firm_bookings[i] = &candidate;
        }
    }
    std::ranges::sort(by_priority);
    std::ranges::sort(overdue);

    std::ranges::sort(in_front, {}, &Candidate::job);
    std::ranges::copy(firm_bookings, std::back_inserter(in_front));
    return interleave(in_front, by_priority, overdue);
}

void forecast(std::span<const Candidate* const> order, const Backlog& backlog, Calendar calendar,
              Instant now,
              const std::function<void(const Candidate&, std::optional<Forecast>)>& take,
              const TakeSlot& take_slot, Lengths lengths) {
    QueueSimulation simulation(backlog, std::move(calendar), now, take_slot, lengths);
    for (const Candidate* candidate : order) take(*candidate, simulation.add(*candidate));
}

}  // namespace berth::scheduler
