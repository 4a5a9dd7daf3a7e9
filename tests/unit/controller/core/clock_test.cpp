#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {
namespace {

constexpr std::chrono::hours kDay{24};

struct SteppedClock : testing::Test {
    SteppedClock() {
        state.follow_clock({.boot_id = "first", .booted = kNoon}, kNoon);
        node_joined(state, {"n1", "spool", node_with("n1", 8, 2).hardware}, kNoon);
    }

    JobId add(const JobSpec& spec) {
        const JobId id = submit(state, {}, {.spec = spec}, kNoon).id;
        dispatch(state, kNoon);
        return id;
    }

    void step(Millis by) {
        EXPECT_EQ(state.follow_clock({.boot_id = "first", .booted = kNoon + by}, kNoon + by), by);
        dispatch(state, kNoon + by);
        state.check_invariants();
    }

    double gpu_hours() {
        double sum = 0;
        for (const Charge& charge : store.charges({}, Instant::max())) sum += charge.gpu_hours;
        return sum;
    }

    Store store{":memory:"};
    State state{detected_site("n1"), store, 0};
};

TEST_F(SteppedClock, GivesNoAgeToAWaitingJob) {
    add(asking(2));
    const JobId waiting = add(asking(2));
    step(kDay);
    EXPECT_EQ(state.entry(waiting).submission.outline().since, kNoon + kDay);
}

TEST_F(SteppedClock, MovesEachAgeOnceThoughALongQueueChangesAndRestartsMeanwhile) {
    add(asking(2));
    const JobId first = add(asking(2));
    for (int count = 0; count < 1000; ++count) add(asking(2));
    JobSpec held = asking(2);
    held.hold = true;
    const JobId released = add(held);

    step(kDay);
    ASSERT_TRUE(state.has_ages_to_shift());
    const JobId newer = submit(state, {}, {.spec = asking(2)}, kNoon + kDay).id;
    act(state, {}, {.verb = Verb::release, .filter = {.jobs = {{.id = released}}}}, kNoon + kDay);
    state.schedule().catch_up_in_full(kNoon + kDay);
    const Instant end = kNoon + (2 * kDay);
    EXPECT_EQ(state.follow_clock({.boot_id = "first", .booted = end}, end), kDay);
    store.commit();

    State restarted{detected_site("n1"), store, 0};
    while (has_work(restarted)) dispatch(restarted, end);
    for (JobId id = first; id <= newer; ++id)
        ASSERT_EQ(restarted.entry(id).submission.outline().since, end) << id;
}

TEST_F(SteppedClock, NeitherLengthensNorShortensADependencysDelay) {
    JobSpec later = asking(0);
    later.dependency = Dependency::of(
        {.milestone = Milestone::started, .job = {.id = add(asking(1))}, .delay = Seconds{60}});
    const JobId id = add(later);
    step(-kDay);
    EXPECT_EQ(state.entry(id).opens_at, kNoon - kDay + Seconds{60});
}

TEST_F(SteppedClock, DoesNotLengthenTheDelayAfterAJobThatRunsAgain) {
    JobSpec first = asking(1);
    first.hold = true;
    const JobId target = add(first);
    JobSpec later = asking(0);
    later.dependency = Dependency::of(
        {.milestone = Milestone::started, .job = {.id = target}, .delay = Seconds{60}});
    const JobId id = add(later);
    act(state, {}, {.filter = {.jobs = {{.id = target}}}}, kNoon);

    step(-kDay);
    act(state, {}, {.verb = Verb::requeue, .filter = {.jobs = {{.id = target}}}}, kNoon - kDay);
    EXPECT_EQ(state.entry(id).opens_at, kNoon - kDay + Seconds{60});
}

TEST_F(SteppedClock, IsNotBilledThoughTheControllersHostRebootedMeanwhile) {
    const JobId id = add(asking(2));
    const Instant end = kNoon + kDay + std::chrono::hours{1};
    EXPECT_FALSE(state.follow_clock({.boot_id = "second", .booted = end}, end));
    node_reported(state, "n1",
                  {.attempt = attempt_of(state.job(id)),
                   .outcome = Outcome{.at = end, .held_for = std::chrono::hours{1}},
                   .sent = end},
                  end);
    EXPECT_DOUBLE_EQ(gpu_hours(), 2);
}

}  // namespace
}  // namespace berth::controller
