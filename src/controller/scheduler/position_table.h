// Finds where jobs are in a list, by their ids. An id may have several positions.
//
// PositionTable is a hash table with linear probing, in one block of memory. An unordered_multimap
// of 100,000 jobs takes over 10 ms just to be destroyed, and the controller answers nobody
// meanwhile.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "model/job.h"

namespace berth::scheduler {

class PositionTable {
public:
    void reserve(std::size_t count);
    void add(JobId id, std::size_t position);
    // Any one of the id's positions.
    std::optional<std::size_t> find(JobId id) const;
    std::vector<std::size_t> find_all(JobId id) const;
    // The id must have that position.
    void remove(JobId id, std::size_t position);

private:
    static constexpr std::size_t kEmpty = std::numeric_limits<std::size_t>::max();

    struct Cell {
        JobId id = 0;
        std::size_t position = kEmpty;
    };

    std::size_t home_of(JobId id) const;
    std::size_t after(std::size_t cell) const { return (cell + 1) & (cells_.size() - 1); }
    void put(const Cell& cell);

    std::vector<Cell> cells_ = std::vector<Cell>(2);  // a power of two, and at least half empty
    std::size_t count_ = 0;
};

}  // namespace berth::scheduler
