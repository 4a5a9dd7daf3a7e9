// The work of a request grows no faster than the request, and that of one event does not grow with
// the queue. Quadratic work at these sizes would be hundreds of times the bounds.
#include "controller/core/pretend_cluster.h"

namespace berth::controller::large_request_tests {
namespace {

constexpr int kMany = 600;
// An array's record is stored once in each stretch.
constexpr std::size_t kLinear = std::size_t{15} * kMany;

// Every third index, so that each leaves a hole in the array's record.
std::vector<JobRef> scattered_tasks(JobId array) {
    std::vector<JobRef> refs;
    refs.reserve(kMany);
    for (int i = 0; i < kMany; ++i) refs.push_back(task(array, 3 * i));
    return refs;
}

std::size_t count_refusals(const std::vector<ActResult>& results, Code code) {
    return static_cast<std::size_t>(std::ranges::count_if(
        results, [&](const ActResult& one) { return one.error && one.error->code == code; }));
}

bool all_succeed(const std::vector<ActResult>& results) {
    return std::ranges::none_of(results,
                                [](const ActResult& one) { return one.error.has_value(); });
}

// How many entries the scheduler must look at again, because of the events since it last did.
std::size_t entries_touched(PretendCluster& cluster) {
    Schedule& schedule = cluster.state().schedule();
    schedule.catch_up_in_full(cluster.now());
    return schedule.take_unpacked().size();
}

TEST(LargeRequests, ActOnManyTasksInLinearWork) {
    PretendCluster cluster;
    const JobId array = cluster.add(array_spec("0-9999", true));
    for (const Verb verb : {Verb::cancel, Verb::requeue_held, Verb::hold, Verb::cancel}) {
        cluster.store().take_work();
        EXPECT_TRUE(all_succeed(cluster.order(verb, scattered_tasks(array))));
        EXPECT_LT(cluster.store().take_work(), kLinear);
    }

    const auto again = cluster.order(Verb::cancel, scattered_tasks(array));
    EXPECT_EQ(count_refusals(again, Code::job_finished), kMany);
    EXPECT_LT(cluster.store().take_work(), kLinear);
    EXPECT_EQ(cluster.state().entry(array).pending_tasks(), 10'000 - kMany);
}

TEST(LargeRequests, ActOnSeveralArraysInTurnInLinearWork) {
    PretendCluster cluster;
    const JobId first = cluster.add(array_spec("0-9999", true));
    const JobId second = cluster.add(array_spec("0-9999", true));
    std::vector<JobRef> refs;
    for (const JobRef& ref : scattered_tasks(first)) {
        refs.push_back(ref);
        refs.push_back({second, ref.tasks});
    }

    const auto results = cluster.order(Verb::cancel, refs);
    EXPECT_TRUE(all_succeed(results));
    EXPECT_EQ(results.at(3).job.text(), refs.at(3).text());
    EXPECT_LT(cluster.store().take_work(), kLinear);
}

TEST(LargeRequests, RequeueManyTasksOfOneFinishedRecordInLinearWork) {
    PretendCluster cluster;
    const JobId array = cluster.add(array_spec("0-9999", true));
    cluster.order(Verb::cancel, {{array}});

    EXPECT_TRUE(all_succeed(cluster.order(Verb::requeue_held, scattered_tasks(array))));
    EXPECT_LT(cluster.store().take_work(), kLinear);
    cluster.restart();
    EXPECT_EQ(cluster.state().entry(array).pending_tasks(), kMany);
}

TEST(LargeRequests, TakeOverlappingReferencesInOrder) {
    PretendCluster cluster;
    const JobId array = cluster.add(array_spec("1-9", true));
    const auto results = cluster.order(
        Verb::cancel, {tasks(array, "1-3"), task(array, 2), tasks(array, "3-5"), task(array, 10)});

    EXPECT_FALSE(results.at(0).error);
    EXPECT_EQ(results.at(1).error.value_or(Error{}).code, Code::job_finished);
    EXPECT_FALSE(results.at(2).error);
    EXPECT_EQ(results.at(3).error.value_or(Error{}).code, Code::no_such_job);
    EXPECT_EQ(cluster.state().job(array).tasks.text(), "6-9");
}

TEST(LargeRequests, RefuseToGoOverTheSameJobsAgainAndAgain) {
    PretendCluster cluster;
    const JobId array = cluster.add(array_spec("0-9999", true));
    cluster.order(Verb::hold, scattered_tasks(array));

    const auto results = cluster.order(Verb::signal, std::vector<JobRef>(kMany, {array}));
    EXPECT_GT(count_refusals(results, Code::too_large), kMany * 9 / 10);
}

TEST(LargeRequests, RefuseToScatterAnArrayOverTooManyRanges) {
    PretendCluster cluster;
    const JobId array = cluster.add(array_spec("0-4000000", true));
    const std::size_t weight = cluster.state().weight_of(1000);
    for (const Verb verb : {Verb::cancel, Verb::release}) {
        const auto results = cluster.order(verb, {tasks(array, "0-4000000:3")});
        EXPECT_EQ(count_refusals(results, Code::too_large), 1U);
    }
    EXPECT_EQ(cluster.state().weight_of(1000), weight);

    // Every second index leaves one range.
    EXPECT_TRUE(all_succeed(cluster.order(Verb::cancel, {tasks(array, "0-4000000:2")})));
    EXPECT_EQ(cluster.state().job(array).tasks.text(), "1-3999999:2");
    EXPECT_TRUE(all_succeed(cluster.order(Verb::cancel, {{array}})));
    EXPECT_EQ(count_refusals(cluster.order(Verb::requeue, {tasks(array, "1-4000000:6")}),
                             Code::too_large),
              1U);
}

TEST(LargeRequests, CountAnArraysPiecesAgainstItsOwnersMemory) {
    PretendCluster cluster;
    const JobId array = cluster.add(array_spec("0-9999", true));
    const std::size_t whole = cluster.state().weight_of(1000);

    cluster.order(Verb::hold, scattered_tasks(array));
    EXPECT_GT(cluster.state().weight_of(1000), whole + (kMany * sizeof(Job)));
    cluster.order(Verb::cancel, {{array}});
    EXPECT_EQ(cluster.state().weight_of(1000), 0U);
}

TEST(LargeRequests, SubmitAndRestartJobsThatEachWaitForOneTaskInLinearWork) {
    PretendCluster cluster;
    cluster.skip_invariants();
    const JobId array = cluster.add(array_spec("0-9999", true));
    cluster.order(Verb::cancel, scattered_tasks(array));
    cluster.store().take_work();

    JobId last = 0;
    for (int i = 0; i < kMany; ++i) last = cluster.add(waiting_for({.job = task(array, i)}));
    EXPECT_LT(cluster.store().take_work(), kLinear);
    cluster.restart();
    EXPECT_LT(cluster.store().take_work(), kLinear);

    cluster.state().check_invariants();
    EXPECT_EQ(cluster.job({last}).wait, Wait::dependency);
    EXPECT_EQ(cluster.job({last - 2}).wait, Wait::dependency_never);
}

TEST(LargeRequests, EndATaskWithoutTouchingTheJobsThatStillWait) {
    PretendCluster cluster;
    cluster.skip_invariants();
    const JobId array = cluster.add(array_spec("0-9999"));
    for (int i = 0; i < kMany / 6; ++i) {
        cluster.add(waiting_for({.job = {array}}));
        cluster.add(waiting_for({.milestone = Milestone::failed, .job = {array}}));
        cluster.add(waiting_for({.job = task(array, 100 + i)}));
        cluster.add(waiting_for({.job = {array}, .at_least = 1 + i}));
        cluster.add(waiting_for(
            {.milestone = Milestone::started, .job = {array}, .delay = Seconds{60 + i}}));
        cluster.add(waiting_for({.milestone = Milestone::namesakes_ended}));
    }

    cluster.report_end(task(array, 0));
    EXPECT_EQ(entries_touched(cluster), 2U);  // the array, and the job that needed one success
    cluster.state().check_invariants();
}

TEST(LargeRequests, FollowEachOfOneJobsManyConditions) {
    PretendCluster cluster;
    cluster.skip_invariants();
    const JobId array = cluster.add(array_spec("0-9999", true));
    JobSpec spec = asking(0);
    for (const JobRef& ref : scattered_tasks(array))
        spec.dependency.operands.push_back(Dependency::of({Milestone::ended, ref}));
    const JobId waiting = cluster.add(spec);

    std::vector<JobRef> refs = scattered_tasks(array);
    refs.pop_back();
    cluster.order(Verb::cancel, refs);
    EXPECT_EQ(cluster.job({waiting}).wait, Wait::dependency);
    cluster.order(Verb::cancel, {{array}});
    EXPECT_EQ(cluster.job({waiting}).job.state, JobState::running);
    cluster.state().check_invariants();
}

TEST(LargeRequests, CountTheJobsThatAreToComeBeforeAsConditions) {
    PretendCluster cluster;
    const JobSpec spec = waiting_for({.milestone = Milestone::appointed, .at_least = 10'001});
    EXPECT_EQ(refusal_of([&] { cluster.add(spec); }).code, Code::too_large);
}

}  // namespace
}  // namespace berth::controller::large_request_tests
