#include "node/agent/check_schedule.h"

#include "support.h"

namespace berth::node {
namespace {

// Fails every check that falls due. Returns how many did.
int fail_checks_for(CheckSchedule& schedule, int ticks) {
    int count = 0;
    for (int tick = 0; tick < ticks; ++tick) {
        for (const NodeCheck& check : schedule.tick()) {
            schedule.checked(check, "broken");
            ++count;
        }
    }
    return count;
}

TEST(CheckSchedule, RepeatsACheckEverySecondAndLaterEveryTen) {
    CheckSchedule schedule;
    schedule.add_fault({.problem = "broken"});
    EXPECT_EQ(fail_checks_for(schedule, 60), 60);
    EXPECT_EQ(fail_checks_for(schedule, 1000), 100);
    EXPECT_EQ(schedule.problem(), "broken");
}

TEST(CheckSchedule, StartsNoCheckAgainBeforeItHasEnded) {
    CheckSchedule schedule;
    schedule.add_fault({.problem = "broken"});
    EXPECT_EQ(schedule.tick().size(), 1U);
    EXPECT_TRUE(schedule.tick().empty());
}

TEST(CheckSchedule, LetsANodeWithoutAHomeReturnAfterTenMinutes) {
    CheckSchedule schedule;
    schedule.add_fault({.check = {.kind = NodeCheck::Kind::home}, .problem = "broken"});
    fail_checks_for(schedule, 600);
    EXPECT_EQ(schedule.problem(), "broken");
    fail_checks_for(schedule, 1);
    EXPECT_EQ(schedule.problem(), "");
}

TEST(CheckSchedule, StaysInServiceThoughItFailsACheckForAnotherNode) {
    CheckSchedule schedule;
    const NodeCheck check{.kind = NodeCheck::Kind::home};
    EXPECT_TRUE(schedule.ask(check));
    EXPECT_FALSE(schedule.ask(check));
    schedule.checked(check, "missing");
    EXPECT_FALSE(schedule.answers().at(0).passed);
    EXPECT_EQ(schedule.problem(), "");

    fail_checks_for(schedule, 6);
    EXPECT_TRUE(schedule.answers().empty());
}

}  // namespace
}  // namespace berth::node
