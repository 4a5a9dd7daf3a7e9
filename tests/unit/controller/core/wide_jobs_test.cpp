// A job on many nodes is not stored again for each of them.
#include <gtest/gtest.h>

#include "controller/core/attempts.h"
#include "pretend_cluster.h"

namespace berth::controller {
namespace {

constexpr int kWidth = 40;

JobSpec on_every_node() {
    return {.resources = {.chunks = {{.count = kWidth}}, .spread = Spread::scatter}};
}

void report_part(PretendCluster& cluster, int node, std::optional<Outcome> outcome = {}) {
    Report report{.attempt = {1, 1}, .ready = true, .sent = cluster.now()};
    report.outcome = std::move(outcome);
    node_reported(cluster.state(), formatted("n{}", node), report, cluster.now());
    cluster.state().check_invariants();
}

TEST(WideJobs, AreStoredAFewTimesFromLaunchToEnd) {
    PretendCluster cluster(kWidth);
    const JobId id = cluster.add(on_every_node());
    cluster.end({id});
    EXPECT_EQ(cluster.job({id}).job.state, JobState::completed);
    EXPECT_LE(cluster.store().take_work(), 6U);
}

TEST(WideJobs, TheScriptIsLaunchedOnlyWhenTheLastOtherPartIsReady) {
    PretendCluster cluster(kWidth);
    State& state = cluster.state();
    submit(state, PretendCluster::user(), {.spec = on_every_node()}, cluster.now());
    dispatch(state, cluster.now());
    EXPECT_EQ(state.take_effects().orders.size(), kWidth - 1);

    for (int node = kWidth; node > 2; --node) report_part(cluster, node);
    EXPECT_TRUE(state.effects().orders.empty());
    report_part(cluster, 2);
    ASSERT_EQ(state.effects().orders.size(), 1U);

    const auto& launch = std::get<Launch>(state.effects().orders[0].second);
    EXPECT_EQ(launch.part, 0U);
    EXPECT_EQ(present(with_allocation(state, launch.view)).job.attempt.allocation.size(), kWidth);
    EXPECT_EQ(present(cluster.store().job(1)).job.attempt.parts.back().stage, Stage::ready);
}

TEST(WideJobs, APartsEndIsStoredAndFreesItsNodeBeforeTheNextCommit) {
    PretendCluster cluster(kWidth);
    State& state = cluster.state();
    cluster.add(on_every_node());
    JobSpec whole_node = asking(0);
    whole_node.resources.exclusive = true;
    const JobId next = cluster.add(whole_node);

    cluster.report_end({1});
    report_part(cluster, 7, Outcome{.at = cluster.now(), .cpu_time = Millis{5}});
    dispatch(state, cluster.now());

    const Part stored = present(cluster.store().job(1)).job.attempt.parts.at(6);
    EXPECT_EQ(stored.stage, Stage::ended);
    EXPECT_EQ(stored.cpu_time, Millis{5});
    EXPECT_EQ(nodes_of(state.job(next).attempt.allocation), Strings{"n1"});
    EXPECT_TRUE(state.schedule().calendar().find("n7")->holds().empty());
}

}  // namespace
}  // namespace berth::controller
