// The task indices of an array, kept as ranges so that a million of them cost nothing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

constexpr int kMaxIndex = 4'000'000;

struct IndexRange {
    int first = 0;
    int last = 0;  // always a member
    int step = 1;

    friend bool operator==(const IndexRange&, const IndexRange&) = default;
};

struct IndexSet {
    std::vector<IndexRange> ranges;  // ascending, and each ends before the next begins

    // "1,5,10-20:5", in any order; repeats count once.
    static IndexSet parse(std::string_view text);
    static IndexSet of(const std::vector<int>& ascending);

    bool empty() const { return ranges.empty(); }
    int size() const;
    int first() const { return ranges.front().first; }
    int last() const { return ranges.back().last; }
    bool contains(int index) const;
    // Whether a set that came from outside keeps the rules above.
    bool well_formed() const;
    std::vector<int> list() const;
    std::string text() const;

    IndexSet shared_with(const IndexSet& other) const;
    IndexSet without(const IndexSet& other) const;

    friend bool operator==(const IndexSet&, const IndexSet&) = default;
};

}  // namespace berth
