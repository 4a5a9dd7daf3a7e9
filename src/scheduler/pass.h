// One scheduling pass: jobs are offered in order of arrival, and each starts or is told why not.
//
// The first job that must wait reserves the resources that will be free soonest. A later job
// starts only if it cannot delay that one: it ends in time, or it uses nothing reserved.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "model/job.h"
#include "scheduler/placement.h"

namespace berth {

struct Holding {
    Allocation allocation;
    Instant until = Instant::max();  // by its time limit
};

class Pass {
public:
    Pass(const std::vector<Node>& nodes, std::vector<Holding> holdings, Instant now);

    std::variant<Allocation, Wait> offer(const JobSpec& spec, const Queue& queue);
    // Moves the pass's clock on to when the job would fit, and places it. Empty if there is no
    // telling. Call offer() no more after this.
    std::optional<Forecast> forecast(const JobSpec& spec, const Queue& queue);
    bool has_reservation() const { return reservation_.has_value(); }
    // Whether offering more jobs is pointless.
    bool exhausted() const;

private:
    struct Reservation {
        Instant at;
        Rooms spare;  // free both now and after the reserving job has started
    };

    // The rooms once the first `released` holdings have ended.
    Rooms rooms_after(std::size_t released) const;
    // How many holdings must end before the request fits, which it must on idle nodes.
    std::size_t fewest_to_end(const Resources& resources, const Queue& queue);
    bool reserve(const Resources& resources, const Queue& queue);

    std::vector<Holding> holdings_;
    Instant now_;
    Rooms usable_;  // online nodes, less GPUs in outside use
    Rooms free_;
    std::optional<Reservation> reservation_;
};

Instant expected_end(const JobSpec& spec, Instant start);

}  // namespace berth
