#include "controller/core/id_set.h"

#include <gtest/gtest.h>

#include "support.h"

namespace berth::controller {
namespace {

TEST(IdSet, BehavesAsASet) {
    EXPECT_TRUE(rc::check([] {
        IdSet ids;
        std::set<JobId> expected;
        for (int step = 0; step < 12; ++step) {
            const JobId id = any(1, 4);
            if (any(0, 1) == 0) {
                ids.insert(id);
                expected.insert(id);
            } else {
                ids.erase(id);
                expected.erase(id);
            }

            RC_ASSERT(ids.list() == std::vector(expected.begin(), expected.end()));
            RC_ASSERT(ids.size() == expected.size());
            if (!expected.empty()) RC_ASSERT(ids.last() == *expected.rbegin());
            for (JobId sought = 0; sought <= 5; ++sought) {
                RC_ASSERT(ids.contains(sought) == expected.contains(sought));
                RC_ASSERT(std::ranges::distance(ids.lower_bound(sought), ids.end()) ==
                          std::distance(expected.lower_bound(sought), expected.end()));
            }
        }
    }));
}

}  // namespace
}  // namespace berth::controller
