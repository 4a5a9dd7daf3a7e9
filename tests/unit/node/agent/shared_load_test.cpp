#include "node/agent/shared_load.h"

#include "support.h"

namespace berth::node {
namespace {

constexpr AttemptId kOwnJob{1, 1};
constexpr AttemptId kNeighbour{2, 1};

TEST(SharedLoad, AddsUpTheJobsOwnProcesses) {
    const GpuLoad card{.busy = 95,
                       .memory = 9000,
                       .processes = {{10, 1000, 20, 5}, {11, 2000, 10, 1}, {20, 6000, 65, 30}}};
    const GpuLoad own =
        part_of_load(card, {{10, kOwnJob}, {11, kOwnJob}, {20, kNeighbour}}, kOwnJob);
    EXPECT_EQ(own.memory, 3000);
    EXPECT_EQ(own.busy, 30);
}

TEST(SharedLoad, CallsAJobWithNoProcessIdleOnlyIfEveryProcessIsAnotherJobs) {
    const GpuLoad card{.busy = 95, .processes = {{20, 6000, 95, 30}}};
    EXPECT_EQ(part_of_load(card, {{20, kNeighbour}}, kOwnJob).busy, 0);
    // An MPS server, or a container's daemon, does a job's work from outside it.
    EXPECT_EQ(part_of_load(card, {{20, std::nullopt}}, kOwnJob).busy, kNotMeasured);
    EXPECT_EQ(part_of_load(card, {}, kOwnJob).busy, kNotMeasured);
    EXPECT_EQ(part_of_load({.busy = 95}, {}, kOwnJob).busy, kNotMeasured);
}

TEST(SharedLoad, GoesByTheCardWhereTheDriverGivesNoFigureForAProcess) {
    const ProcessOwners owners{{10, kOwnJob}};
    EXPECT_EQ(part_of_load({.busy = 95, .processes = {{10, 500}}}, owners, kOwnJob).busy,
              kNotMeasured);
    EXPECT_EQ(part_of_load({.busy = 0, .processes = {{10, 500}}}, owners, kOwnJob).busy, 0);
}

}  // namespace
}  // namespace berth::node
