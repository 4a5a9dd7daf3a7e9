// Which endings send a job back to the queue, by --retry, --continue and --service.

#include "model/repeats.h"

#include "controller/core/pretend_cluster.h"

namespace berth::controller {
namespace {

JobSpec repeating(const Repeats& repeats) {
    return {.resources = {.chunks = {Chunk{}}}, .repeats = repeats};
}

TEST(Repeats, GoByHowTheRunEnded) {
    const Repeats retry{.retries = 1};
    const Repeats retry_on_75{.retries = 1, .retry_codes = {75}};
    const Repeats both{.retries = 1, .continuations = 1};
    const Repeats service{.is_service = true};
    struct Case {
        Repeats repeats;
        Outcome outcome;
        Repeat expected;
    };
    const std::vector<Case> cases{
        {retry, {.status = {0}}, Repeat::none},
        {retry, {.status = {1}}, Repeat::retry},
        {retry, {.status = {0, SIGSEGV}}, Repeat::retry},
        {retry, {.cause = Cause::out_of_memory}, Repeat::retry},
        {retry, {.cause = Cause::lost}, Repeat::retry},
        {retry, {.cause = Cause::time_limit}, Repeat::none},
        {retry, {.cause = Cause::unaccounted}, Repeat::none},
        {retry_on_75, {.status = {75}}, Repeat::retry},
        {retry_on_75, {.status = {1}}, Repeat::none},
        {retry_on_75, {.cause = Cause::out_of_memory, .status = {75}}, Repeat::none},
        {both, {.cause = Cause::time_limit}, Repeat::continuation},
        {both, {.cause = Cause::time_limit, .reason = EndReason::cpu_time_limit}, Repeat::none},
        {both, {.status = {0}, .was_warned = true}, Repeat::continuation},
        {both, {.status = {1}, .was_warned = true}, Repeat::continuation},
        {both, {.cause = Cause::requeued, .was_warned = true}, Repeat::continuation},
        {both, {.cause = Cause::requeued}, Repeat::none},
        {both, {.cause = Cause::cancelled, .was_warned = true}, Repeat::none},
        {service, {.status = {0}}, Repeat::restart},
        {service, {.cause = Cause::time_limit}, Repeat::restart},
        {service, {.cause = Cause::cancelled}, Repeat::none},
        {service, {.cause = Cause::unaccounted}, Repeat::none},
    };
    for (std::size_t i = 0; i < cases.size(); ++i)
        EXPECT_EQ(repeat_after(cases[i].repeats, {}, cases[i].outcome), cases[i].expected) << i;
}

TEST(Repeats, WarnEveryRunButTheLast) {
    JobSpec spec = repeating({.continuations = 2});
    spec.time_limit = std::chrono::hours{4};
    EXPECT_EQ(warning_for_run(spec, {.continuations = 1}).value_or(Warning{}).before_limit,
              Seconds{300});
    EXPECT_FALSE(warning_for_run(spec, {.continuations = 2}));

    spec.time_limit = Seconds{600};
    EXPECT_EQ(warning_for_run(spec, {}).value_or(Warning{}).before_limit, Seconds{120});
}

TEST(Repeats, PauseLongerEachTimeUntilAServiceHasStayedUp) {
    PretendCluster cluster;
    const JobRef job{cluster.add(repeating({.is_service = true}))};
    const auto expect_pause = [&](int seconds) {
        cluster.end(job);
        cluster.advance(Seconds{seconds - 1});
        cluster.restart();
        EXPECT_EQ(cluster.job(job).wait, Wait::start_time) << seconds;
        cluster.advance(Seconds{1});
        EXPECT_EQ(cluster.job(job).job.state, JobState::running) << seconds;
    };
    for (const int seconds : {2, 4, 8, 16, 32, 64, 128, 256, 300, 300}) expect_pause(seconds);

    cluster.advance(Seconds{300});
    expect_pause(2);
}

TEST(Repeats, LetAPausedTaskBeHeldAndCancelled) {
    PretendCluster cluster;
    JobSpec spec = repeating({.retries = 3});
    spec.array = IndexSet::parse("1-2");
    const JobId array = cluster.add(spec);
    cluster.end(task(array, 1), 1);
    cluster.end(task(array, 2), 1);

    cluster.order(Verb::hold, {task(array, 1)});
    cluster.order(Verb::cancel, {task(array, 2)});
    cluster.advance(Seconds{60});
    EXPECT_EQ(cluster.job(task(array, 1)).wait, Wait::held);
    EXPECT_EQ(cluster.job(task(array, 2)).job.state, JobState::cancelled);
    cluster.order(Verb::release, {task(array, 1)});
    EXPECT_EQ(cluster.job(task(array, 1)).job.state, JobState::running);
}

// PretendCluster's agents tell no generation.
TEST(Repeats, AreRefusedWhereAnOlderAgentWouldPassOverThem) {
    PretendCluster cluster;
    JobSpec frozen = repeating({});
    frozen.snapshot = Snapshot{.store = "/snapshots/1"};
    EXPECT_THROW(cluster.add(frozen), Failure);
    EXPECT_THROW(cluster.add(repeating({.continuations = 1})), Failure);
}

}  // namespace
}  // namespace berth::controller
