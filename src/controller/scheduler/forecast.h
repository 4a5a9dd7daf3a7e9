// Forecasts when the waiting jobs will start, if every job runs to its limit, or to its estimate.
//
// The jobs are taken in the order of their turns. Each is given the earliest opening in a copy of
// the calendar, and holds that opening against the jobs behind it. This is too slow for a long
// queue, so only the first few hundred tasks are placed. After that, each scope has a horizon,
// which is its latest start so far. A job is forecast to start at the horizon, and moves the
// horizon on by the time that all the scope's nodes would need for its work.
#pragma once

#include <functional>

#include "controller/scheduler/situation.h"

namespace berth::scheduler {

// Each job once, in the order of their turns. Leaves out guests, and the jobs that are at a limit
// or that the nodes in service could not hold.
std::vector<const Candidate*> queue_order(std::span<const Candidate> offered,
                                          const Backlog& backlog, const Situation& situation);

// Is told of each task that is placed, with the time limit that it has in that place.
using TakeSlot = std::function<void(const Candidate&, const Opening&, Seconds limit)>;

// For how long the waiting jobs are taken to run. The calendar says that of the running ones.
enum class Lengths : std::uint8_t { limits, estimates };

// Gives `take` a forecast for each candidate in `order`. The forecast is empty where a job with no
// time limit is in the way.
void forecast(std::span<const Candidate* const> order, const Backlog& backlog, Calendar calendar,
              Instant now,
              const std::function<void(const Candidate&, std::optional<Forecast>)>& take,
              const TakeSlot& take_slot = {}, Lengths lengths = Lengths::limits);

}  // namespace berth::scheduler
