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
    // In any order; repeats count once.
    static IndexSet of_any(std::vector<int> indices);

    bool empty() const { return ranges.empty(); }
    int size() const;
    int first() const { return ranges.front().first; }
    int last() const { return ranges.back().last; }
    bool contains(int index) const;
    // Whether a set that came from outside keeps the rules above.
    bool well_formed() const;
    std::vector<int> list() const;
    std::string text() const;

    // These take time in proportion to the ranges, and not to the indices.
    IndexSet shared_with(const IndexSet& other) const;
    IndexSet without(const IndexSet& other) const;
    // As without(), but it leaves alone the ranges that come before `other`.
    void remove(const IndexSet& other);
    // `taken` may be in any order.
    IndexSet without_each(std::vector<IndexRange> taken) const;
    // At most how many more ranges without() would leave. Taking every third index out of one range
    // can leave a million, so ask this first about a set that came from a user.
    std::int64_t ranges_gained_without(const IndexSet& other) const;

    friend bool operator==(const IndexSet&, const IndexSet&) = default;
};

}  // namespace berth
