// Adds up the bills, some days at a time, since a year of a busy site has a million of them.
//
// A running job has not been billed yet, so it counts with what it has held so far. Each stretch
// takes the running jobs' part of its own days only. So a job that ends between two stretches is
// counted once on every day: as running on those read before, and as billed on the rest.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "controller/core/state.h"

namespace berth::controller {

class UsageCursor {
public:
    // `caller` is the user whose history of shares is never left out.
    UsageCursor(const State& state, const UsageRequest& request, std::string caller, Instant now);

    // Returns whether there is more to read.
    bool go_on(State& state, Instant now);
    UsageReport take_report(State& state, Instant now);

private:
    // The day, user, account, queue and model.
    using SumKey = std::tuple<Instant, std::string, std::string, std::string, std::string>;

    void add(const Charge& charge);
    std::vector<DayShare> share_history(Seconds half_life) const;

    UsageRequest request_;
    std::string caller_;
    Instant since_;
    Instant until_;
    Instant first_read_;  // before `since_` for trends, since earlier days weigh on the shares
    Instant reached_;

    std::map<SumKey, Charge, std::less<>> sums_;
    std::vector<DayTotal> days_;                        // from `since_`
    std::map<std::string, std::vector<double>> bills_;  // by user, for each day from `first_read_`
};

}  // namespace berth::controller
