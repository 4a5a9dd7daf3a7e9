#include "controller/scheduler/position_table.h"

#include <bit>
#include <utility>

namespace berth::scheduler {

// Fibonacci hashing, which spreads consecutive ids evenly.
std::size_t PositionTable::home_of(JobId id) const {
    constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15U;
    const auto unused_bits = static_cast<unsigned>(std::countl_zero(cells_.size() - 1));
    return (static_cast<std::uint64_t>(id) * kGoldenRatio) >> unused_bits;
}

void PositionTable::reserve(std::size_t count) {
    if (2 * count <= cells_.size()) return;
    const std::vector<Cell> old =
        std::exchange(cells_, std::vector<Cell>(std::bit_ceil(2 * count)));
    for (const Cell& cell : old) {
        if (cell.position != kEmpty) put(cell);
    }
}

void PositionTable::add(JobId id, std::size_t position) {
    ++count_;
    reserve(count_);
    put({.id = id, .position = position});
}

void PositionTable::put(const Cell& cell) {
    std::size_t at = home_of(cell.id);
    while (cells_[at].position != kEmpty) at = after(at);
    cells_[at] = cell;
}

std::optional<std::size_t> PositionTable::find(JobId id) const {
    for (std::size_t at = home_of(id); cells_[at].position != kEmpty; at = after(at)) {
        if (cells_[at].id == id) return cells_[at].position;
    }
    return std::nullopt;
}

std::vector<std::size_t> PositionTable::find_all(JobId id) const {
    std::vector<std::size_t> positions;
    for (std::size_t at = home_of(id); cells_[at].position != kEmpty; at = after(at)) {
        if (cells_[at].id == id) positions.push_back(cells_[at].position);
    }
    return positions;
}

void PositionTable::remove(JobId id, std::size_t position) {
    std::size_t at = home_of(id);
    while (cells_[at].id != id || cells_[at].position != position) at = after(at);
    cells_[at] = {};
    --count_;

    // A search stops at an empty cell, so the cells that follow the new gap are put in again.
    for (at = after(at); cells_[at].position != kEmpty; at = after(at))
        put(std::exchange(cells_[at], {}));
}

}  // namespace berth::scheduler
