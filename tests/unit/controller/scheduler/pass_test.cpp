// The example of docs/internals/scheduler.md, and what follows from it.
#include "controller/scheduler/pass.h"

#include "support.h"

namespace berth::scheduler {
namespace {

using std::chrono::hours;

// One node of 4 GPUs, on which job 1 holds two for two hours more.
struct PassTest : testing::Test {
    PassTest() {
        const std::vector<Gpu>& gpus = nodes[0].hardware.gpus;
        calendar.hold({{.node = "n1", .cpus = 1, .gpus = {gpus[0], gpus[1]}}},
                      {.owner = 1, .until = kNoon + hours{2}});
    }

    void add(JobId job, int gpus, hours limit, float points = 0) {
        const Resources resources = asking(gpus).resources;
        backlog.add({.job = job,
                     .rank = job,
                     .since = kNoon,
                     .limit = limit,
                     .points = points,
                     .shape = backlog.shape_for({.resources = resources, .queue = queue})});
    }

    Plan plan(std::vector<Booking> bookings = {}) {
        return make_plan(
            backlog.candidates(), backlog, calendar,
            {.now = kNoon, .policy = policy, .fair_share = {0}, .bookings = std::move(bookings)},
            10);
    }

    std::vector<Node> nodes{node_with("n1", 8, 4)};
    Queue queue{.name = "main", .has_every_node = true};
    Scheduling policy;
    Calendar calendar{nodes, {}};
    Backlog backlog{nodes};
};

TEST_F(PassTest, BackfillsOnlyWhatEndsBeforeTheBooking) {
    add(2, 4, hours{3});
    add(3, 2, hours{4});
    add(4, 2, hours{1});
    const Plan made = plan();

    ASSERT_EQ(made.starts.size(), 1);
    EXPECT_EQ(made.starts[0].candidate.job, 4);
    ASSERT_EQ(made.bookings.size(), 1);
    EXPECT_EQ(made.bookings[0].job, 2);
    EXPECT_EQ(made.bookings[0].opening.start, kNoon + hours{2});
    EXPECT_TRUE(made.bookings[0].is_firm);
    EXPECT_EQ(calendar.lanes()[0].holds().size(), 1) << "the pass left a hold behind";
}

TEST_F(PassTest, KeepsAFirmBookingFromAJobOfHigherPriority) {
    add(2, 4, hours{3});
    const Plan first = plan();
    add(3, 4, hours{1}, 1000);
    EXPECT_EQ(plan(first.bookings).bookings.at(0).job, 2);
    EXPECT_EQ(plan().bookings.at(0).job, 3);
}

TEST_F(PassTest, StartsNothingBehindAWaitingJobWithoutBackfill) {
    policy.backfill = false;
    add(2, 4, hours{3});
    add(3, 2, hours{1});
    EXPECT_TRUE(plan().starts.empty());
}

TEST_F(PassTest, LetsNoJobWaitBehindOneThatTheNodesCouldNeverHold) {
    add(2, 8, hours{1});
    add(3, 4, hours{1});
    EXPECT_EQ(plan().bookings.at(0).job, 3);
}

}  // namespace
}  // namespace berth::scheduler
