#include "controller/core/change_fields.h"

#include "support.h"

namespace berth::controller {
namespace {

TEST(ChangeFields, SayWhatARunningJobMayTake) {
    const JobSpec spec{.queue = "main"};
    EXPECT_FALSE(
        needs_admission({.name = "new", .time_limit = Seconds{60}, .queue = "main"}, spec));
    EXPECT_TRUE(needs_admission({.queue = "short"}, spec));
    EXPECT_TRUE(needs_admission({.streams = Streams{}}, spec));

    const JobSpec changed =
        with_change(spec, part_for_running_job({.name = "new", .queue = "short"}));
    EXPECT_EQ(changed.name, "new");
    EXPECT_EQ(changed.queue, "main");
}

}  // namespace
}  // namespace berth::controller
