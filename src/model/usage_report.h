// Who has used what.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace berth {

// What one user's jobs held on one day, in UTC.
struct Charge {
    Instant day;
    std::string user;
    std::string account;
    std::string queue;
    std::string model;  // of the GPUs; empty for jobs with none
    std::int64_t jobs = 0;
    double cpu_hours = 0;
    double gpu_hours = 0;
    double gigabyte_hours = 0;
    double billed = 0;
    double idle_gpu_hours = 0;  // of `gpu_hours`

    void add(const Charge& other) {
        jobs += other.jobs;
        cpu_hours += other.cpu_hours;
        gpu_hours += other.gpu_hours;
        gigabyte_hours += other.gigabyte_hours;
        billed += other.billed;
        idle_gpu_hours += other.idle_gpu_hours;
    }
};

// The bills for a user's finished jobs in an account, decayed up to the time `at`.
struct DecayedUsage {
    std::string user;
    std::string account;
    double usage = 0;
    Instant at;
};

// An account, or a user within one.
struct ShareLine {
    std::string account;
    std::string user;
    int depth = 0;
    int shares = 1;
    double share = 0;       // of its level
    double usage = 0;       // decayed
    double used_share = 0;  // of its level
    double factor = 0;      // from 0 to 1, for priority
};

struct Budget {
    std::string account;
    double amount = 0;
    double spent = 0;
    double committed = 0;  // to running jobs, up to their limits
    std::optional<Instant> renews;
};

// What everyone's jobs held on one day.
struct DayTotal {
    Instant day;
    double gpu_hours = 0;
    double idle_gpu_hours = 0;  // of `gpu_hours`
};

// A user's part of all the bills so far, as they had decayed by the end of a day.
struct DayShare {
    Instant day;
    std::string user;
    double used_share = 0;
};

struct UsageReport {
    std::vector<Charge> charges;  // summed over the days, unless they were asked for by day
    std::vector<ShareLine> shares;
    std::vector<Budget> budgets;

    // The trends, if they were asked for. Both are in order of day.
    std::vector<DayTotal> days;  // with those on which nothing ran
    std::vector<DayShare> share_history;
};

}  // namespace berth
