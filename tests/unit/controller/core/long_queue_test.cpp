// What a long queue makes the controller do in stretches, with events in between.
#include <gtest/gtest.h>

#include "controller/core/act_cursor.h"
#include "controller/core/publisher.h"
#include "pretend_cluster.h"

namespace berth::controller {
namespace {

constexpr int kWaitingInLongQueue = 2500;

// Job 1 holds the node's 4 GPUs for an hour. The others wait for all 4, for an hour each.
class LongQueue : public testing::Test {
protected:
    explicit LongQueue(int waiting = kWaitingInLongQueue) {
        cluster.skip_invariants();
        cluster.add(asking(4, 60));
        const SubmitRequest request{.spec = asking(4, 60)};
        for (int added = 0; added < waiting; ++added)
            last = submit(state(), PretendCluster::user(), request, cluster.now()).id;
        cluster.settle();
    }

    void TearDown() override { state().check_invariants(); }

    State& state() { return cluster.state(); }
    std::size_t candidates() { return state().schedule().backlog().candidates().size(); }
    void reload() { change_site(state(), state().site()); }
    Instant hours_on(JobId hours) { return cluster.now() + std::chrono::hours{hours}; }

    PretendCluster cluster;
    JobId last = 0;
};

// Long enough that a forecast takes several stretches.
class VeryLongQueue : public LongQueue {
protected:
    VeryLongQueue() : LongQueue(10'000) {}
};

TEST_F(LongQueue, NoJobStartsUntilTheScheduleHasBeenRebuilt) {
    JobSpec urgent = asking(4, 60);
    urgent.nice = -1000;
    const JobId first_in_line = cluster.add(urgent, {.user = {.uid = 0, .name = "root"}});
    reload();
    cluster.report_end({1});

    dispatch(state(), cluster.now());
    EXPECT_TRUE(has_work(state()));
    EXPECT_LE(candidates(), Schedule::kStretch);
    EXPECT_TRUE(state().on_nodes().empty());

    cluster.settle();
    EXPECT_EQ(state().on_nodes(), std::set{first_in_line});
}

TEST_F(LongQueue, ARebuildingFollowsChangesOnBothSidesOfWhereItHasGot) {
    reload();
    dispatch(state(), cluster.now());
    act(state(), PretendCluster::user(), {.verb = Verb::hold, .filter = {.jobs = {{5}, {last}}}},
        cluster.now());
    act(state(), PretendCluster::user(), {.verb = Verb::cancel, .filter = {.jobs = {{6}, {2000}}}},
        cluster.now());
    state().check_invariants();
    cluster.add(asking(4, 60));
    EXPECT_EQ(candidates(), kWaitingInLongQueue - 4 + 1);
}

TEST_F(LongQueue, AStreamOfReloadsDoesNotKeepJobsFromStarting) {
    cluster.report_end({1});
    for (int left = 20; left > 0 && state().on_nodes().empty(); --left) {
        reload();
        dispatch(state(), cluster.now());
    }
    EXPECT_EQ(state().on_nodes(), std::set<JobId>{2});
}

TEST_F(LongQueue, APackedRequestComesBackWholeAfterARestart) {
    JobSpec spec = asking(1, 77);
    spec.comment = "unlike the others";
    spec.hold = true;
    const JobId id = cluster.add(spec);
    cluster.restart();

    EXPECT_TRUE(state().entry(id).submission.is_packed());
    const JobView view = state().view(state().job(id));
    EXPECT_EQ(view.spec().comment, "unlike the others");
    EXPECT_EQ(view.spec().time_limit, std::chrono::minutes{77});
    EXPECT_EQ(view.wait, Wait::held);
}

TEST_F(LongQueue, CancellingEverythingStartsNothingAndAnswersInOrder) {
    ActCursor cursor(state(), PretendCluster::user(), {.verb = Verb::cancel});
    int stretches = 1;
    for (; cursor.go_on(state(), cluster.now()); ++stretches) cluster.settle();
    cluster.settle();

    EXPECT_GT(stretches, 10);
    EXPECT_TRUE(state().jobs().empty());
    EXPECT_EQ(state().counts_of_events().started, 1);
    const std::vector<ActResult> results = cursor.take_reply().results;
    ASSERT_EQ(results.size(), kWaitingInLongQueue + 1);
    EXPECT_TRUE(std::ranges::is_sorted(results, {}, [](const auto& one) { return one.job.id; }));
    EXPECT_TRUE(
        std::ranges::none_of(results, [](const auto& one) { return one.error.has_value(); }));
}

TEST_F(LongQueue, AJobThatEndsWhileEverythingIsBeingCancelledIsNoError) {
    ActCursor cursor(state(), PretendCluster::user(), {.verb = Verb::cancel});
    while (state().jobs().contains(last)) ASSERT_TRUE(cursor.go_on(state(), cluster.now()));
    cluster.end({1});
    while (cursor.go_on(state(), cluster.now())) cluster.settle();

    const std::vector<ActResult> results = cursor.take_reply().results;
    EXPECT_EQ(results.size(), kWaitingInLongQueue);
    EXPECT_TRUE(
        std::ranges::none_of(results, [](const auto& one) { return one.error.has_value(); }));
}

// Returns how many jobs have started meanwhile.
std::int64_t starts_while_cancelling(PretendCluster& cluster, JobFilter filter) {
    const auto before = cluster.state().counts_of_events().started;
    ActCursor cursor(cluster.state(), PretendCluster::user(),
                     {.verb = Verb::cancel, .filter = std::move(filter)});
    while (cursor.go_on(cluster.state(), cluster.now())) cluster.settle();
    cluster.settle();
    EXPECT_TRUE(cluster.state().jobs().empty());
    return cluster.state().counts_of_events().started - before;
}

TEST(LongCancellation, StartsNoneOfTheTasksThatItNames) {
    PretendCluster cluster;
    JobSpec array = asking(1, 60);
    array.array = IndexSet::parse("1-1000");
    const JobId id = cluster.add(array);

    JobFilter named;
    for (int index = 1; index <= 1000; ++index) named.jobs.push_back(task(id, index));
    EXPECT_EQ(starts_while_cancelling(cluster, named), 0);
}

// 320 of its tasks run, 300 have records of their own, and the others share one.
JobId add_divided_array(PretendCluster& cluster) {
    cluster.skip_invariants();
    const JobId id = cluster.add(array_spec("1-1000"));
    std::vector<JobRef> singles;
    for (int index = 701; index <= 1000; ++index) singles.push_back(task(id, index));
    cluster.order(Verb::hold, singles);
    cluster.order(Verb::release, singles);
    EXPECT_EQ(cluster.state().on_nodes().size(), 320U);
    return id;
}

TEST(LargeArray, IsCancelledInStretchesAndNoneOfItsTasksStarts) {
    for (const bool is_by_name : {false, true}) {
        PretendCluster cluster(40);
        const JobId id = add_divided_array(cluster);
        const JobFilter filter = is_by_name ? JobFilter{.jobs = {{id}}} : JobFilter{};
        ActCursor cursor(cluster.state(), PretendCluster::user(),
                         {.verb = Verb::cancel, .filter = filter});
        int stretches = 1;
        for (; cursor.go_on(cluster.state(), cluster.now()); ++stretches) cluster.settle();
        cluster.settle();

        EXPECT_GE(stretches, 7);
        EXPECT_TRUE(cluster.state().jobs().empty());
        EXPECT_EQ(cluster.state().counts_of_events().started, 320);
        EXPECT_FALSE(cursor.take_reply().results.at(0).error);
    }
}

TEST(LargeArray, HasEachTaskThatWasRunningRequeuedOnceThoughOneEndsMeanwhile) {
    PretendCluster cluster(40);
    const JobId id = add_divided_array(cluster);
    ActCursor cursor(cluster.state(), PretendCluster::user(),
                     {.verb = Verb::requeue, .filter = {.jobs = {{id}}}});
    while (cluster.state().effects().orders.empty())
        ASSERT_TRUE(cursor.go_on(cluster.state(), cluster.now()));
    cluster.end(task(id, 320));
    while (cursor.go_on(cluster.state(), cluster.now())) cluster.settle();
    cluster.settle();
    cluster.state().check_invariants();

    EXPECT_FALSE(cursor.take_reply().results.at(0).error);
    for (const JobView& view : cluster.jobs({id}))
        EXPECT_EQ(view.job.restarts, view.job.tasks.first() < 320 ? 1 : 0) << view.job.ref().text();
}

TEST(LargeArray, IsRefusedAsASmallOneIs) {
    PretendCluster cluster(40);
    const JobId id = add_divided_array(cluster);
    const auto refusal = [&](Verb verb, const JobRef& ref, const std::string& user) {
        return present(cluster.order(verb, {ref}, PretendCluster::user(user)).at(0).error).code;
    };
    EXPECT_EQ(refusal(Verb::cancel, {id}, "bob"), Code::denied);
    EXPECT_EQ(refusal(Verb::hold, tasks(id, "1-320"), "ann"), Code::wrong_state);
    EXPECT_EQ(cluster.state().entry(id).tally,
              (Tally{.total = 1000, .started = 320, .running = 320}));
}

TEST(LargeArray, GetsNoSignalIfOneOfItsNodesIsOutOfContact) {
    PretendCluster cluster(40);
    const JobId id = add_divided_array(cluster);
    State& state = cluster.state();
    node_left(state, cluster.job(task(id, 320)).job.attempt.allocation.at(0).node);

    const ActRequest request{.verb = Verb::signal, .filter = {.jobs = {{id}}}};
    const ActReply reply = act(state, PretendCluster::user(), request, cluster.now());
    EXPECT_EQ(present(reply.results.at(0).error).code, Code::unreachable);
    EXPECT_TRUE(state.effects().orders.empty());
}

TEST(LargeArray, IsAuditedOnceThoughItsFirstJobsArePassedOver) {
    PretendCluster cluster(40);
    const JobId id = add_divided_array(cluster);
    const ActRequest request{.verb = Verb::cancel,
                             .filter = {.jobs = {{id}}, .states = {JobState::running}}};
    act(cluster.state(), {.user = {.name = "root"}}, request, cluster.now());
    EXPECT_EQ(cluster.state().effects().audit.size(), 1U);
}

TEST(LargeArray, IsNotReadAgainOnceItHasFinished) {
    PretendCluster cluster;
    cluster.skip_invariants();
    const JobId id = cluster.add(array_spec("1-600"));
    for (int index = 1; index <= 600; ++index) cluster.end(task(id, index), index == 7 ? 1 : 0);
    cluster.restart();
    const auto is_success_known = [&] {
        const JobId next =
            cluster.add(waiting_for({.milestone = Milestone::succeeded, .job = {id}}));
        return cluster.job({next}).job.state == JobState::running;
    };

    cluster.store().take_work();
    EXPECT_FALSE(is_success_known());
    cluster.order(Verb::cancel, {{cluster.state().last_id()}});
    cluster.order(Verb::requeue, {task(id, 7)});
    cluster.end(task(id, 7));
    EXPECT_TRUE(is_success_known());
    EXPECT_LT(cluster.store().take_work(), 50U);
    cluster.state().check_invariants();
}

TEST(LongCancellation, TakesARunningJobLastThoughItIsTheNewest) {
    for (const bool is_by_name : {false, true}) {
        PretendCluster cluster;
        cluster.skip_invariants();
        const JobId first = cluster.add(asking(2, 60));
        for (int added = 0; added < 300; ++added) cluster.add(asking(4, 60));
        const JobId backfilled = cluster.add(asking(2, 30));
        cluster.end({first});

        JobFilter filter;
        for (JobId id = first + 1; is_by_name && id <= backfilled; ++id)
            filter.jobs.push_back({id});
        EXPECT_EQ(starts_while_cancelling(cluster, filter), 0);
    }
}

TEST_F(LongQueue, AnIndexThatIsBuiltInStretchesFollowsChangesMeanwhile) {
    QueueIndex index;
    index.catch_up(state(), state().take_touched(), 1000);
    ASSERT_FALSE(index.is_complete());
    cluster.order(Verb::cancel, {{5}, {2000}});
    cluster.order(Verb::hold, {{2001}});
    cluster.add(asking(4, 60));
    while (!index.is_complete()) index.catch_up(state(), state().take_touched(), 1000);

    const auto everything = index.select({}, std::nullopt);
    index.fill(*everything);
    EXPECT_EQ(everything->total, state().jobs().size());
    EXPECT_EQ(index.tasks_waiting_for_gpus(), kWaitingInLongQueue - 2 + 1);
}

TEST_F(VeryLongQueue, AForecastThatWasLeftHalfDoneIsNotTakenUpAgain) {
    Publisher publisher;
    publisher.catch_up(state(), cluster.now());
    ASSERT_TRUE(publisher.go_on_with_forecast(state(), cluster.now()));
    cluster.advance(std::chrono::minutes{10});
    const JobId newer = cluster.add(asking(4, 60));

    publisher.catch_up(state(), cluster.now());
    while (publisher.go_on_with_forecast(state(), cluster.now())) {
    }
    EXPECT_EQ(present(publisher.place_of(newer)).place, 10'001);
}

TEST_F(VeryLongQueue, AForecastIsOfTheQueueAsItWasWhenItBegan) {
    PlaceFinder finder;
    ASSERT_TRUE(finder.go_on(state().schedule(), cluster.now()));
    cluster.order(Verb::cancel, {{2}, {3}, {9000}});
    while (finder.go_on(state().schedule(), cluster.now())) cluster.add(asking(4, 60));

    ASSERT_EQ(finder.places().size(), 10'000U);
    for (const QueuePlace& place : finder.places()) {
        ASSERT_EQ(place.place, place.job - 1);
        ASSERT_EQ(place.queue_length, 10'000);
    }
    EXPECT_EQ(present(finder.find(100)->forecast).start, hours_on(99));
    // Past the tasks that are placed, a job starts at the horizon, which is the last start before.
    EXPECT_EQ(present(finder.find(last)->forecast).start, hours_on(last - 2));
}

TEST_F(VeryLongQueue, AForecastBeginsAgainAfterAReload) {
    PlaceFinder finder(std::set{last});
    ASSERT_TRUE(finder.go_on(state().schedule(), cluster.now()));
    cluster.order(Verb::cancel, {{2}, {3}});
    reload();
    while (finder.go_on(state().schedule(), cluster.now())) {
    }
    ASSERT_EQ(finder.places().size(), 1U);
    EXPECT_EQ(finder.places()[0].place, 9998);
}

TEST_F(VeryLongQueue, AJobThatIsCancelledWhileItIsExplainedIsExplainedAsCancelled) {
    ExplainCursor cursor(PretendCluster::user(), {last}, {});
    ASSERT_FALSE(cursor.go_on(state(), cluster.now()));
    cluster.order(Verb::cancel, {{last}});

    const Explanation explanation = present(cursor.go_on(state(), cluster.now()));
    EXPECT_EQ(explanation.view.job.state, JobState::cancelled);
    EXPECT_EQ(explanation.view.place, 0);
}

TEST_F(LongQueue, ATrialJobIsNotTakenForTheJobThatGetsItsId) {
    std::optional<TrialForecast> made;
    submit(state(), PretendCluster::user(), {.spec = asking(4, 60), .trial = true}, cluster.now(),
           &made);
    TrialForecast trial = present(std::move(made));
    ASSERT_TRUE(trial.go_on(state(), cluster.now()));
    cluster.add(asking(4, 60));
    while (trial.go_on(state(), cluster.now())) {
    }
    EXPECT_EQ(present(trial.result()).start, hours_on(last - 1));
}

TEST(RemedyFinder, FindsTheSameInStretchesOnALargeCluster) {
    const auto remedies_on = [](int nodes, int& stretches) {
        PretendCluster cluster(nodes);
        cluster.skip_invariants();
        JobSpec everywhere = asking(1, 60);
        everywhere.resources.chunks[0].count = nodes;
        everywhere.resources.spread = Spread::scatter;
        cluster.add(everywhere);

        RemedyFinder finder(cluster.job({cluster.add(asking(4, 60))}).submission);
        while (finder.go_on(cluster.state(), PretendCluster::user(), cluster.now())) ++stretches;
        Strings commands;
        for (const Remedy& remedy : finder.take_remedies()) commands.push_back(remedy.command);
        return commands;
    };
    int stretches = 0;
    EXPECT_EQ(remedies_on(1, stretches), Strings{"berth change 2 --gpus 3"});
    EXPECT_EQ(stretches, 0);
    EXPECT_EQ(remedies_on(600, stretches), Strings{"berth change 2 --gpus 3"});
    EXPECT_GT(stretches, 0);
}

}  // namespace
}  // namespace berth::controller
