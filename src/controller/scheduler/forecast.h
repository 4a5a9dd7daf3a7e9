// Plays the queue forward in order, with every job running to its time limit.
#pragma once

#include <functional>

#include "controller/scheduler/situation.h"

namespace berth::scheduler {

// Each job once, in the order in which they have their turns. It leaves out guests, and jobs that
// are at a limit or that no node in service could hold.
std::vector<const Candidate*> queue_order(std::span<const Candidate> offered,
                                          const Backlog& backlog, const Situation& situation);

// Gives `take` one for each in `order`; empty where a job with no time limit is in the way. The
// first so many are placed, and the rest get a rough time from the work ahead of them.
void forecast(std::span<const Candidate* const> order, const Backlog& backlog, Calendar calendar,
              Instant now,
              const std::function<void(const Candidate&, std::optional<Forecast>)>& take);

}  // namespace berth::scheduler
