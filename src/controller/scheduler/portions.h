// What some jobs take of the parts of a node that few jobs ask for: the memory of shared cards, and
// the node's countable resources.
#pragma once

#include <vector>

#include "controller/scheduler/hold.h"

namespace berth::scheduler {

class Portions {
public:
    struct Card {
        Mib taken = 0;
        SharingGroup group = kNoSharing;
    };

    static bool is_part_of(const Hold& hold) {
        return hold.node_allocation->shares_gpus || !hold.node_allocation->counts.empty();
    }

    void add(const Hold& hold, const Node& node);
    // Makes each amount the higher of its own and the other's.
    void raise_to(const Portions& other);

    Card card(std::size_t position) const {
        return position < cards_.size() ? cards_[position] : Card{};
    }
    // The cards that another sharing group is on, or that have too little memory left.
    GpuSet cards_closed_to(const ExtraNeeds& extra, const Node& node) const;
    std::int64_t left_of(const std::string& count, const Node& node) const;
    bool leaves(const Counts& wanted, const Node& node) const;

private:
    std::vector<Card> cards_;  // by position on the node; empty while no card is shared
    Counts counts_;
};

}  // namespace berth::scheduler
