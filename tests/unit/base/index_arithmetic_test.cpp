// IndexSet's arithmetic on ranges, against the same on lists of indices.
#include "base/index_set.h"
#include "support.h"

namespace berth::index_arithmetic_tests {
namespace {

IndexSet any_stepped_set() {
    IndexSet set;
    for (int first = any(0, 20), left = any(0, 3); left > 0; --left) {
        const int step = any(1, 6);
        const int last = first + (step * any(0, 150));
        set.ranges.push_back({first, last, first == last ? 1 : step});
        first = last + any(1, 9);
    }
    return set;
}

TEST(IndexArithmetic, AgreesWithLists) {
    EXPECT_TRUE(rc::check([] {
        const IndexSet one = any_stepped_set();
        const IndexSet other = any_stepped_set();
        const IndexSet third = any_stepped_set();
        std::vector<int> shared;
        std::vector<int> rest;
        for (const int index : one.list()) (other.contains(index) ? shared : rest).push_back(index);

        RC_ASSERT(one.shared_with(other).well_formed() && one.without(other).well_formed());
        RC_ASSERT(one.shared_with(other).list() == shared);
        RC_ASSERT(one.without(other).list() == rest);
        IndexSet in_place = one;
        in_place.remove(other);
        RC_ASSERT(in_place.well_formed() && in_place.list() == rest);

        std::vector<IndexRange> both = other.ranges;
        std::ranges::copy(third.ranges, std::back_inserter(both));
        RC_ASSERT(one.without_each(both).list() == one.without(other).without(third).list());
        // A small set is written anew, in whatever ranges suit it.
        if (rest.size() > 200) {
            RC_ASSERT(std::ssize(one.without(other).ranges) <=
                      std::ssize(one.ranges) + one.ranges_gained_without(other));
        }
    }));
}

TEST(IndexArithmetic, KeepsLargeSteppedSetsAsRanges) {
    const IndexSet all = IndexSet::parse("0-4000000");
    EXPECT_EQ(all.without(IndexSet::parse("0-4000000:2")).text(), "1-3999999:2");
    EXPECT_EQ(IndexSet::parse("0-4000000:6").shared_with(IndexSet::parse("2-4000000:4")).text(),
              "6-3999990:12");
    EXPECT_EQ(all.ranges_gained_without(IndexSet::parse("0-4000000:3")), 1'333'333);
}

}  // namespace
}  // namespace berth::index_arithmetic_tests
