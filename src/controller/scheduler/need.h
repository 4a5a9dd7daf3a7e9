// A request as bare numbers, for ruling nodes out quickly. place() has the last word.
#pragma once

#include <cstdint>

#include "model/resources.h"

namespace berth::scheduler {

struct Amount {
    int cpus = 0;
    int gpus = 0;
    Mib memory = 0;
    bool whole_node = false;
    bool whole_memory = false;

    bool covers(const Amount& other) const {
        return gpus >= other.gpus && cpus >= other.cpus && memory >= other.memory &&
               (whole_node || !other.whole_node) && (whole_memory || !other.whole_memory);
    }
};

// The fraction of `all` that is taken, by the CPUs or the GPUs, whichever fraction is larger.
// Of each of its GPUs, `taken` has only `gpu_fraction`.
double part_of(const Amount& all, const Amount& taken, double gpu_fraction);

struct Need {
    explicit Need(const Resources& resources);

    // How many of the smallest pieces would fit.
    int pieces_in(const Amount& free) const;

    Amount once;     // on each node
    Amount each;     // of the smallest pieces
    Amount least;    // `once` and `each` together
    Amount largest;  // `once` and the hardest piece together
    Amount total;
    int pieces = 1;
    int largest_pieces = 1;  // how many nodes must hold `largest`
    bool one_each = false;   // no node takes two pieces
};

// What some nodes have between them for a request.
class Supply {
public:
    explicit Supply(const Need& need) : need_(&need) {}

    // Adds a node, or with a sign of -1 takes it away. Returns whether the node could hold any
    // piece.
    bool count(const Amount& free, int sign = 1);
    bool is_enough() const;

private:
    const Need* need_;
    std::int64_t pieces_ = 0;
    std::int64_t largest_ = 0;
    std::int64_t cpus_ = 0;
    std::int64_t gpus_ = 0;
};

}  // namespace berth::scheduler
