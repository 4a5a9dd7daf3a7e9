#include "controller/core/job_table.h"

#include <gtest/gtest.h>

#include "protocol/codec/codec.h"
#include "support.h"

namespace berth::controller {
namespace {

TEST(JobTable, PacksOnlyAJobThatHasNothingElseToSay) {
    JobTable table;
    table.put({.id = 1, .submission = 1, .held = true});
    table.put({.id = 2, .submission = 2, .is_restored = true});
    table.put({.id = 3, .submission = 3, .tasks = IndexSet::of({7})});
    EXPECT_TRUE(table.is_packed(1));
    EXPECT_FALSE(table.is_packed(2));
    EXPECT_FALSE(table.is_packed(3));
    EXPECT_TRUE(table.at(1).held);
}

TEST(JobTable, AReferenceFollowsItsJobUntilUnpackedJobsAreDropped) {
    JobTable table;
    table.put({.id = 1, .submission = 1});
    const Job& job = table.at(1);
    table.put({.id = 1, .submission = 1, .held = true});
    EXPECT_TRUE(job.held);

    table.put({.id = 1, .submission = 1, .state = JobState::running});
    table.drop_unpacked();
    EXPECT_EQ(&table.at(1), &job);
    EXPECT_EQ(job.state, JobState::running);
}

TEST(JobTable, BehavesAsAMap) {
    EXPECT_TRUE(rc::check([] {
        JobTable table;
        std::map<JobId, Job> expected;
        Job spare;
        for (int step = 0; step < 20; ++step) {
            // On both sides of the edge of a block.
            const JobId id = any(254, 258);
            const int choice = any(0, 4);
            if (choice == 0) {
                table.erase(id);
                expected.erase(id);
            } else if (choice == 1) {
                table.drop_unpacked();
            } else if (choice == 2) {
                RC_ASSERT((table.find(id) != nullptr) == expected.contains(id));
            } else {
                expected[id] = {
                    .id = id, .submission = id, .held = any(0, 1) == 0, .restarts = any(0, 1)};
                table.put(expected[id]);
            }

            std::vector<JobId> ids;
            for (const auto& [known, job] : expected) {
                ids.push_back(known);
                RC_ASSERT(encode(table.peek(known, spare)) == encode(job));
            }
            RC_ASSERT(table.ids() == ids);
            RC_ASSERT(table.size() == ids.size());
        }
        for (const auto& [id, job] : expected) RC_ASSERT(encode(table.at(id)) == encode(job));
    }));
}

}  // namespace
}  // namespace berth::controller
