// Says at a glance which jobs cannot start now, so that a pass looks closely at only a few.
#pragma once

#include "controller/scheduler/backlog.h"

namespace berth::scheduler {

class FitFilter {
public:
    FitFilter(Backlog& backlog, const Calendar& calendar, Instant now);

    // False only if the job is certain to find no room, even by making others give way.
    bool may_fit(const Candidate& candidate) {
        Verdict& verdict = verdicts_[candidate.shape];
        if (verdict.round != round_) judge(candidate.shape);
        return candidate.limit <= verdict.longest;
    }
    // Valid after may_fit().
    bool is_stranded(const Candidate& candidate) const {
        return verdicts_[candidate.shape].is_stranded;
    }
    std::uint32_t scope_of(const Candidate& candidate) const {
        return verdicts_[candidate.shape].scope;
    }

    // A closer look has found no room for so long, or none ever.
    void rule_out(const Candidate& candidate);
    void strand(const Candidate& candidate);
    // Call it when there has come to be less room.
    void narrow() { ++round_; }

private:
    struct Verdict {
        Seconds longest = Seconds::max();
        std::uint32_t round = 0;
        std::uint32_t scope = 0;
        bool is_stranded = false;
    };
    // The most that one node has for so long. None is wholly better than another.
    struct Gap {
        Amount free;
        Seconds lasts;
    };
    struct Outline {
        std::uint32_t round = 0;
        std::vector<Gap> gaps;
        std::vector<Gap> idle_gaps;  // if no job were running
        std::int64_t free_gpus = 0;
        std::int64_t free_cpus = 0;
        int nodes_in_service = 0;
    };

    void judge(std::uint32_t shape);
    const Outline& outline_of(std::uint32_t scope);
    static void add_gap(std::vector<Gap>& gaps, const Gap& gap);

    Backlog& backlog_;
    const Calendar& calendar_;
    Instant now_;
    std::uint32_t round_ = 1;
    std::vector<Verdict> verdicts_;  // by shape
    std::vector<Outline> outlines_;  // by scope
};

}  // namespace berth::scheduler
