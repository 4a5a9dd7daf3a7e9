#include "controller/scheduler/forecast.h"

#include <algorithm>
#include <utility>

namespace berth::scheduler {

QueueSimulation::QueueSimulation(std::span<const Candidate* const> order, const Backlog& backlog,
                                 Calendar calendar, Instant now, Lengths lengths)
    : order_(order),
      backlog_(backlog),
      lengths_(lengths),
      calendar_(std::move(calendar)),
      now_(now),
      slots_left_(std::clamp<std::size_t>(100'000 / (calendar_.lanes().size() + 1), 100, 500)),
      loads_(backlog.scopes().size()) {}

bool QueueSimulation::go_on(Work& left, const Take& take) {
    const Work work_for_slot = 10 + (5 * std::ssize(calendar_.lanes()));
    while (left > 0 && !order_.empty()) {
        const Candidate& candidate = *order_.front();
        if (tasks_done_ < candidate.tasks && slots_left_ > 0) {
            place_task(candidate);
            left -= work_for_slot;
            continue;
        }

        if (tasks_done_ < candidate.tasks) move_horizon(candidate, candidate.tasks - tasks_done_);
        take(candidate, std::exchange(first_start_, std::nullopt));
        tasks_done_ = 0;
        order_ = order_.subspan(1);
        --left;
    }
    return !order_.empty();
}

QueueSimulation::ScopeLoad& QueueSimulation::load_of(const Candidate& candidate) {
    ScopeLoad& load = loads_[backlog_.shape_of(candidate).scope];
    if (load.horizon != nullptr) return load;

    // Shares and jobs with licences have scopes of their own, but wait for the same nodes as the
    // other jobs of their queue.
    const Scope& scope = backlog_.scope_of(candidate);
    load.horizon =
        &horizons_.try_emplace({scope.queue, scope.evicts, scope.reservations, scope.nodes}, now_)
             .first->second;
    for (const auto node : scope.nodes) {
        load.capacity.cpus += std::max(calendar_.lanes()[node].capacity().cpus, 0);
        load.capacity.gpus += calendar_.lanes()[node].capacity().gpus;
    }
    return load;
}

void QueueSimulation::place_task(const Candidate& candidate) {
    --slots_left_;
    ++tasks_done_;
    const std::optional<Opening> opening = reserve_slot(candidate);
    Instant& horizon = *load_of(candidate).horizon;
    if (opening) horizon = std::max(horizon, opening->start);

    if (!opening || opening->start >= kNever) {
        tasks_done_ = candidate.tasks;  // the other tasks would fare no better
    } else if (!first_start_) {
        first_start_ = {opening->start, nodes_of(opening->allocation)};
    }
}

// Holds the earliest opening that any of the job's queues has.
std::optional<Opening> QueueSimulation::reserve_slot(const Candidate& listed) {
    std::vector<Candidate> options = backlog_.of(listed.job);
    if (options.size() < 2) options = {listed};
    std::optional<Opening> best;
    Seconds length{0};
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
        length = length_of(candidate);
        group = backlog_.shape_of(candidate).extra.group;
    }
    if (!best) return std::nullopt;

    calendar_.hold(best->allocation, {.owner = -1,
                                      .from = best->start,
                                      .until = end_after(best->start, length),
                                      .group = group});
    if (best->start < kNever)
        placed_.push_back({.job = listed.job, .opening = *best, .length = length});
    return best;
}

// For the tasks that are not placed.
void QueueSimulation::move_horizon(const Candidate& candidate, int tasks) {
    const ScopeLoad& load = load_of(candidate);
    Instant& horizon = *load.horizon;
    if (horizon >= kNever) return;
    if (!first_start_) first_start_ = {horizon};

    const Shape& shape = backlog_.shape_of(candidate);
    const double hours = in_hours(std::min<Seconds>(length_of(candidate), kForEver)) * tasks *
                         part_of(load.capacity, shape.need.total, shape.gpu_fraction());
    horizon = length_of(candidate) == Seconds::max() || hours > in_hours(kForEver)
                  ? kNever
                  : horizon + Millis{static_cast<std::int64_t>(hours * 3.6e6)};
}

Seconds QueueSimulation::length_of(const Candidate& candidate) const {
    return lengths_ == Lengths::limits ? candidate.limit : candidate.likely_run();
}

}  // namespace berth::scheduler
