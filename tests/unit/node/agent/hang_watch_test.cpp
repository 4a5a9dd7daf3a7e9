#include "node/agent/hang_watch.h"

#include "support.h"

namespace berth::node {
namespace {

using std::chrono::minutes;

constexpr Seconds kHangWindow = minutes{5};

GpuLoad h100(int busy, int memory_busy, int watts) {
    return {.busy = busy, .memory_busy = memory_busy, .watts = watts, .most_watts = 700};
}

struct HangWatchTest : testing::Test {
    const GpuLoad training = h100(98, 45, 640);
    const GpuLoad spinning = h100(100, 0, 125);
    const GpuLoad idle = h100(0, 0, 110);
    HangWatch watch;
    Instant now = kNoon;
    std::optional<std::int64_t> output = 0;

    Progress after(Seconds time, const std::vector<std::optional<GpuLoad>>& loads) {
        for (const Instant end = now + time; now < end; now += Seconds{1}) {
            watch.add(Usage{.output_position = output}, now);
            watch.add(loads, now);
        }
        Activity activity;
        watch.judge(kHangWindow, now, activity);
        return activity.progress;
    }
};

TEST_F(HangWatchTest, NamesAJobThatSpinsInSilenceForTheWindow) {
    EXPECT_EQ(after(minutes{60}, {training, training}), Progress::working);
    EXPECT_EQ(after(minutes{4}, {spinning, idle}), Progress::working);
    EXPECT_EQ(after(minutes{1}, {spinning, idle}), Progress::spinning);
    EXPECT_EQ(after(Seconds{1}, {spinning, training}), Progress::working);
}

TEST_F(HangWatchTest, NamesAJobThatHungBeforeItDidAnyWork) {
    EXPECT_EQ(after(minutes{6}, {spinning}), Progress::spinning);
}

TEST_F(HangWatchTest, TakesIdleGpusForARankThatWaits) {
    EXPECT_EQ(after(minutes{6}, {idle, idle}), Progress::waiting);
}

TEST_F(HangWatchTest, TakesArithmeticWithoutMemoryTrafficForWork) {
    EXPECT_EQ(after(minutes{60}, {h100(100, 0, 450)}), Progress::working);
}

// A T4 idles at half of its limit.
TEST_F(HangWatchTest, JudgesPowerByTheJobsOwnPast) {
    const auto t4 = [](int memory_busy, int watts) {
        return GpuLoad{.busy = 100, .memory_busy = memory_busy, .watts = watts, .most_watts = 70};
    };
    EXPECT_EQ(after(minutes{10}, {t4(0, 38)}), Progress::working);
    after(minutes{1}, {t4(60, 69)});
    EXPECT_EQ(after(minutes{6}, {t4(0, 38)}), Progress::spinning);
}

TEST_F(HangWatchTest, StartsAgainWhenTheJobPrints) {
    after(minutes{2}, {spinning});
    output = 80;
    EXPECT_EQ(after(minutes{4}, {spinning}), Progress::working);
    EXPECT_EQ(after(minutes{2}, {spinning}), Progress::spinning);
}

TEST_F(HangWatchTest, AllowsForTheWaitsThatTheJobHasComeOutOf) {
    after(minutes{1}, {training});
    EXPECT_EQ(after(minutes{8}, {spinning}), Progress::spinning);
    after(minutes{30}, {training});
    EXPECT_NE(after(minutes{15}, {spinning}), Progress::spinning);
    EXPECT_EQ(after(minutes{2}, {spinning}), Progress::spinning);
}

TEST_F(HangWatchTest, NamesNothingThatItCannotMeasure) {
    EXPECT_EQ(after(minutes{10}, {spinning, GpuLoad{}}), Progress::working);
    after(minutes{4}, {spinning, spinning});
    after(minutes{1}, {spinning, std::nullopt});
    EXPECT_EQ(after(minutes{4}, {spinning, spinning}), Progress::working);

    output.reset();
    EXPECT_EQ(after(minutes{60}, {spinning, spinning}), Progress::working);
}

}  // namespace
}  // namespace berth::node
