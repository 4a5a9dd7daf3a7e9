#include "client/operations/change.h"

#include "client/operations/memory_cluster.h"

namespace berth::operations {
namespace {

Settings change_options(const Strings& words) {
    static const Grammar kChange{.command = "berth change", .options = native::change_options()};
    return parse_command_line(kChange, words).settings;
}

TEST(Change, SendsOnlyWhatTheOptionsName) {
    MemoryCluster cluster;
    cluster.add_job({.id = 7, .spec = asking(2)});

    change(cluster, {7}, change_options({"--time", "2h"}));
    change(cluster, {7}, change_options({"--gpus", "1"}));

    ASSERT_EQ(cluster.changes.size(), 2U);
    EXPECT_EQ(cluster.changes[0].change.time_limit, std::chrono::hours{2});
    EXPECT_FALSE(cluster.changes[0].change.resources);
    EXPECT_FALSE(cluster.changes[1].change.time_limit);
    EXPECT_EQ(cluster.changes[1].change.resources.value_or(Resources{}).gpus(), 1);
}

TEST(Change, ReturnsARefusalButThrowsWhenTheClusterIsAway) {
    MemoryCluster cluster;
    cluster.add_job({.id = 7});
    const auto rename = [](const JobView&) { return JobChange{.name = "new"}; };
    const auto code_for = [&](JobId id) {
        return Reviser(cluster, {{id}}).revise({id}, rename).refusal.value_or(Error{}).code;
    };

    EXPECT_EQ(code_for(8), Code::no_such_job);
    cluster.refusal = Error{.code = Code::wrong_state};
    EXPECT_EQ(code_for(7), Code::wrong_state);
    cluster.refusal = Error{.code = Code::unreachable};
    EXPECT_EQ(refusal_of([&] { code_for(7); }).code, Code::unreachable);
}

TEST(Change, MovesAJobAsAGuestUnlessItIsToGoOutright) {
    MemoryCluster cluster;
    cluster.site_view.site.queues.push_back({.name = "spare", .guest_time = std::chrono::hours{1}});
    cluster.add_job({.id = 7, .spec = asking(1, 30)});

    EXPECT_TRUE(move_job(cluster, {7}, {.queue = "spare"}).as_guest);
    EXPECT_FALSE(move_job(cluster, {7}, {.queue = "spare", .outright = true}).as_guest);

    ASSERT_EQ(cluster.changes.size(), 2U);
    EXPECT_EQ(cluster.changes[0].change.guest_in, "spare");
    EXPECT_FALSE(cluster.changes[0].change.queue);
    EXPECT_EQ(cluster.changes[1].change.queue, "spare");
}

TEST(Change, MovesByDefaultToAQueueWhereTheJobWouldStartNow) {
    MemoryCluster cluster;
    cluster.site_view.site.queues.push_back({.name = "spare"});
    cluster.add_job({.id = 7, .spec = asking(1)});
    EXPECT_EQ(refusal_of([&] { move_job(cluster, {7}, {}); }).code, Code::wrong_state);

    cluster.remedies = {{.kind = "time"}, {.kind = "queue", .queue = "spare"}};
    EXPECT_EQ(move_job(cluster, {7}, {}).queue, "spare");
}

TEST(Change, ActsOnTheNamedJobsInOneRequest) {
    MemoryCluster cluster;

    EXPECT_EQ(act(cluster, Verb::hold, {{7}, {8}}).size(), 2U);

    ASSERT_EQ(cluster.actions.size(), 1U);
    EXPECT_EQ(cluster.actions[0].verb, Verb::hold);
    EXPECT_FALSE(cluster.actions[0].everyones);
}

}  // namespace
}  // namespace berth::operations
