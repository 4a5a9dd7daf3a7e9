// Forecasts when the waiting jobs will start, if every job runs to its limit, or to its estimate.
//
// The jobs are taken in the order of their turns. Each is given the earliest opening in a copy of
// the calendar, and holds that opening against the jobs behind it. This is too slow for a long
// queue, so only the first few hundred tasks are placed. After that, each scope has a horizon,
// which is its latest start so far. A job is forecast to start at the horizon, and moves the
// horizon on by the time that all the scope's nodes would need for its work.
#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "controller/scheduler/queue_order.h"

namespace berth::scheduler {

// For how long the waiting jobs are taken to run. The calendar says that of the running ones.
enum class Lengths : std::uint8_t { limits, estimates };

// A task that a forecast has placed.
struct PlacedTask {
    JobId job = 0;  // as the backlog knows it
    Opening opening;
    Seconds length{0};  // in that place
};

class QueueSimulation {
public:
    // The forecast is empty where a job with no time limit is in the way.
    using Take = std::function<void(const Candidate&, std::optional<Forecast>)>;

    QueueSimulation(std::span<const Candidate* const> order, const Backlog& backlog,
                    Calendar calendar, Instant now, Lengths lengths);

    // Gives `take` a forecast for each of the next candidates. Returns whether there are more.
    bool go_on(Work& left, const Take& take);
    std::vector<PlacedTask> take_placed_tasks() { return std::move(placed_); }

private:
    struct ScopeLoad {
        Instant* horizon = nullptr;  // how far the jobs so far have filled the scope's nodes
        Amount capacity;
    };

    ScopeLoad& load_of(const Candidate& candidate);
    void place_task(const Candidate& candidate);
    std::optional<Opening> reserve_slot(const Candidate& listed);
    void move_horizon(const Candidate& candidate, int tasks);
    Seconds length_of(const Candidate& candidate) const;

    std::span<const Candidate* const> order_;  // of the candidates that are still to come
    const Backlog& backlog_;
    Lengths lengths_;
    Calendar calendar_;
    Instant now_;
    std::size_t slots_left_;
    std::vector<PlacedTask> placed_;
    std::map<std::tuple<std::string, Tiers, Strings, NodeIndices>, Instant> horizons_;
    std::vector<ScopeLoad> loads_;  // by scope

    // Of the candidate whose turn it is.
    int tasks_done_ = 0;
    std::optional<Forecast> first_start_;
};

}  // namespace berth::scheduler
