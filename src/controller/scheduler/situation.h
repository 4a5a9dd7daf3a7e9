// What a pass needs to know, beside the backlog and the calendar.
#pragma once

#include "controller/scheduler/backlog.h"
#include "model/job.h"

namespace berth::scheduler {

constexpr int kUnlimited = 1 << 30;

// What is left under one limit on running jobs, or of one budget.
struct Allowance {
    int jobs = kUnlimited;
    std::int64_t gpu_thousandths = std::int64_t{1000} * kUnlimited;
    double credit = 1e18;

    bool covers(std::int64_t more_thousandths, double cost) const {
        return jobs > 0 && (more_thousandths == 0 || gpu_thousandths >= more_thousandths) &&
               credit > 0 && credit >= cost;
    }
};

// The limit group of the jobs that no limit or budget applies to.
constexpr std::uint32_t kNoLimitGroup = 0;

struct Allowances {
    std::vector<Allowance> left;
    // A limit group is a set of allowances that some jobs draw on, as positions in `left`.
    std::vector<std::vector<std::uint32_t>> limit_groups{1};

    Allowance tightest(std::uint32_t limit_group) const;
    void draw(std::uint32_t limit_group, std::int64_t gpu_thousandths, double cost, int sign = 1);
};

// A waiting job's booking. Once the booking is firm, no job that comes later can take its place.
struct Booking {
    JobId job = 0;
    int option = 0;
    Opening opening;
    bool is_firm = false;
    bool is_overdue = false;
};

struct Situation {
    Instant now;
    Scheduling policy;
    std::vector<float> fair_share;  // by member
    Allowances allowances;
    std::vector<Booking> bookings;  // of the last pass
    std::vector<uid_t> distrusted;  // see RunTimes

    // Age and size count only after a minute, so that jobs submitted together keep their order at
    // first.
    bool has_settled(const Candidate& candidate) const {
        return now - candidate.since >= Seconds{60};
    }
    double age_points(const Candidate& candidate) const {
        const auto waited = static_cast<double>((now - candidate.since).count());
        return has_settled(candidate)
                   ? policy.age * waited / (waited + double{candidate.half_age_wait})
                   : 0;
    }
    double size_points(const Candidate& candidate) const {
        return has_settled(candidate) ? policy.size * double{candidate.size} : 0;
    }
    double share_points(const Candidate& candidate) const {
        return policy.fair_share * double{fair_share[candidate.member]};
    }
    double priority_of(const Candidate& candidate) const {
        if (!policy.by_priority) return 0;
        return double{candidate.points} + share_points(candidate) + age_points(candidate) +
               size_points(candidate);
    }
    bool is_overdue(const Candidate& candidate) const {
        return policy.by_priority && now - candidate.since >= policy.overdue;
    }
};

}  // namespace berth::scheduler
