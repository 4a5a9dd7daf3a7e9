#include "controller/scheduler/position_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "support.h"

namespace berth::scheduler {
namespace {

TEST(PositionTable, AgreesWithAMapThroughAnyAdditionsAndRemovals) {
    EXPECT_TRUE(rc::check([] {
        PositionTable table;
        std::map<JobId, std::vector<std::size_t>> expected;
        for (std::size_t step = 0; step < 100; ++step) {
            const JobId id = any(-10, 30);
            const auto position = table.find(id);
            RC_ASSERT(position.has_value() == !expected[id].empty());
            if (position && any(0, 1) == 0) {
                table.remove(id, *position);
                std::erase(expected[id], *position);
            } else {
                table.add(id, step);
                expected[id].push_back(step);
            }
        }

        for (const auto& [id, positions] : expected)
            RC_ASSERT(std::ranges::is_permutation(table.find_all(id), positions));
    }));
}

}  // namespace
}  // namespace berth::scheduler
