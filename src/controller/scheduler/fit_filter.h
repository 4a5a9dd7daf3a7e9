// Says cheaply which jobs cannot start now, so that a pass tries to place only a few.
//
// For each scope it keeps the largest gaps that single nodes have, with how long each lasts. For
// each shape it then keeps the longest time limit that any of those gaps could hold. So testing a
// candidate is one comparison. Both are worked out when first needed, and again after narrow().
//
// Where jobs share cards, it also keeps the most that each sharing group has free on any one card.
#pragma once

#include <map>

#include "controller/scheduler/backlog.h"

namespace berth::scheduler {

class FitFilter {
public:
    FitFilter(Backlog& backlog, const Calendar& calendar, Instant now);

    // False only if the job is certain to find no room, even by making others give way.
    bool may_fit(const Candidate& candidate) {
        Verdict& verdict = verdicts_[candidate.shape];
        if (verdict.round != round_) judge(candidate.shape);
        return candidate.limit <= verdict.longest ||
               (candidate.estimate.allows_early_start &&
                candidate.likely_run() <= verdict.longest_early);
    }
    // Valid after may_fit().
    bool is_stranded(const Candidate& candidate) const {
        return verdicts_[candidate.shape].is_stranded;
    }
    std::uint32_t scope_of(const Candidate& candidate) const {
        return verdicts_[candidate.shape].scope;
    }

    // Placement has found no room for the candidate, so its shape has none for that long or longer.
    void rule_out(const Candidate& candidate);
    // The nodes in service can never hold the candidate's shape.
    void strand(const Candidate& candidate);
    // Call this when a start or a booking has left less room.
    void narrow() { ++round_; }

private:
    struct Verdict {
        Seconds longest = Seconds::max();
        Seconds longest_early = Seconds::max();  // the longest estimate, for an early start
        std::uint32_t round = 0;
        std::uint32_t scope = 0;
        bool is_stranded = false;
    };
    // What one node has free, and for how long. Only gaps that no other gap beats in both are kept.
    struct Gap {
        Amount free;
        Seconds lasts;
    };
    // The largest share that one card has room for, in each of the ways of asking for a share.
    struct LargestShare {
        Mib memory = 0;
        std::int64_t thousandths = 0;
    };
    struct Outline {
        std::uint32_t round = 0;
        std::vector<Gap> gaps;
        std::vector<Gap> idle_gaps;  // if no job were running
        std::int64_t free_gpus = 0;
        std::int64_t free_cpus = 0;
        int nodes_in_service = 0;
        std::map<SharingGroup, LargestShare> largest_shares;  // kNoSharing has the empty cards
    };

    void judge(std::uint32_t shape);
    const Outline& outline_of(std::uint32_t scope);
    void add_open_cards(Outline& outline, const Lane& lane, Window window) const;
    static bool has_card_for(const Outline& outline, const ExtraNeeds& extra);
    static void add_gap(std::vector<Gap>& gaps, const Gap& gap);

    Backlog& backlog_;
    const Calendar& calendar_;
    Instant now_;
    std::uint32_t round_ = 1;
    std::vector<Verdict> verdicts_;  // by shape
    std::vector<Outline> outlines_;  // by scope
};

}  // namespace berth::scheduler
