#include <set>

#include "rules/admission.h"
#include "scheduler/pass.h"
#include "support.h"

namespace berth {
namespace {

Queue queue_of(const std::vector<Node>& nodes) {
    Queue queue{.name = "main"};
    for (const Node& node : nodes) queue.nodes.push_back(node.name);
    return queue;
}

std::optional<Allocation> place_on_idle(const Resources& resources,
                                        const std::vector<Node>& nodes) {
    Rooms rooms;
    for (const Node& node : nodes) rooms.push_back(Room::whole(node));
    return place(resources, queue_of(nodes), rooms);
}

Strings hosts_for(const Resources& resources, const std::vector<Node>& nodes) {
    return nodes_of(place_on_idle(resources, nodes).value_or(Allocation{}));
}

std::vector<Node> any_nodes() {
    std::vector<Node> nodes;
    for (int left = any(1, 4); left > 0; --left) {
        nodes.push_back(node_with(formatted("n{}", left), any(1, 16), any(0, 4)));
    }
    return nodes;
}

Resources any_resources() {
    Resources resources{.spread = static_cast<Spread>(any(0, 2)), .exclusive = any(0, 9) == 0};
    for (int left = any(1, 2); left > 0; --left) {
        resources.chunks.push_back(
            {.count = any(1, 2), .cpus = any(1, 6), .gpus = any(0, 2), .memory = any(0, 30000)});
    }
    return resources;
}

TEST(Placement, KeepsGpuNodesForGpuJobs) {
    const std::vector nodes{node_with("gpu", 8, 2), node_with("cpu", 8, 0)};
    EXPECT_EQ(hosts_for(asking(0).resources, nodes), Strings{"cpu"});
    EXPECT_EQ(hosts_for(asking(1).resources, nodes), Strings{"gpu"});
}

TEST(Placement, FollowsTheSpread) {
    const std::vector nodes{node_with("a", 8, 0), node_with("b", 8, 0)};
    EXPECT_EQ(hosts_for({.chunks = {{.count = 2}}}, nodes), Strings{"a"});
    EXPECT_EQ(hosts_for({.chunks = {{.count = 9}}}, nodes), (Strings{"a", "b"}));
    EXPECT_EQ(hosts_for({{{.count = 2}}, Spread::scatter}, nodes), (Strings{"a", "b"}));
    EXPECT_EQ(hosts_for({{{.count = 9}}, Spread::pack}, nodes), Strings{});
}

TEST(Admission, RefusesExactlyWhatIdleNodesCannotHold) {
    EXPECT_TRUE(rc::check([] {
        const auto nodes = any_nodes();
        const Resources resources = any_resources();
        std::string fix;
        try {
            require_fit(resources, queue_of(nodes), nodes);
        } catch (const Failure& failure) {
            fix = failure.error().fix;
        }
        RC_ASSERT(fix.empty() == place_on_idle(resources, nodes).has_value());
    }));
}

TEST(Passes, GiveEachJobWhatItAskedForAndNothingTwice) {
    EXPECT_TRUE(rc::check([] {
        const auto nodes = any_nodes();
        Pass pass(nodes, {}, kNoon);
        std::map<std::string, Share> used;
        std::set<std::string> gpus;
        for (int left = 8; left > 0; --left) {
            const JobSpec spec{.resources = any_resources(), .time_limit = Seconds{any(1, 9)}};
            const auto answer = pass.offer(spec, queue_of(nodes));
            if (!std::holds_alternative<Allocation>(answer)) continue;
            const JobView view{{.allocation = std::get<Allocation>(answer)}};
            RC_ASSERT(view.cpus() >= spec.resources.cpus() && view.gpus() >= spec.resources.gpus());
            for (const Share& share : view.job.allocation) {
                used[share.node].cpus += share.cpus;
                used[share.node].memory += share.memory;
                for (const Gpu& gpu : share.gpus) RC_ASSERT(gpus.insert(gpu.uuid).second);
            }
        }
        for (const Node& node : nodes) {
            RC_ASSERT(used[node.name].cpus <= node.hardware.cpus);
            RC_ASSERT(used[node.name].memory <= node.hardware.memory);
        }
    }));
}

Wait offered(Pass& pass, const JobSpec& spec) {
    const auto answer = pass.offer(spec, {.nodes = {"n1"}});
    return std::holds_alternative<Wait>(answer) ? std::get<Wait>(answer) : Wait::none;
}

TEST(Passes, LetAJobJumpTheQueueOnlyIfItDelaysNobody) {
    const std::vector nodes{node_with("n1", 8, 2)};
    Pass pass(nodes, {}, kNoon);
    EXPECT_EQ(offered(pass, asking(1, 60)), Wait::none);
    EXPECT_EQ(offered(pass, asking(2)), Wait::resources);
    EXPECT_EQ(offered(pass, asking(1)), Wait::priority);
    EXPECT_EQ(offered(pass, asking(1, 61)), Wait::priority);
    EXPECT_EQ(offered(pass, asking(0)), Wait::none);
    EXPECT_EQ(offered(pass, asking(1, 60)), Wait::none);
}

TEST(Passes, ReserveTheGpuThatIsBusyAnyway) {
    const std::vector nodes{node_with("n1", 8, 2)};
    Pass pass(nodes, {{{{"n1", 1, 1, 40000, {nodes[0].hardware.gpus[1]}}}}}, kNoon);
    JobSpec hungry = asking(1);
    hungry.resources.memory_per_host = 40000;
    EXPECT_EQ(offered(pass, hungry), Wait::resources);
    EXPECT_EQ(offered(pass, asking(1)), Wait::none);
}

TEST(Passes, DoNotIdleOneGpuForAJobThatNeedsAnotherInOutsideUse) {
    std::vector nodes{node_with("n1", 8, 2)};
    nodes[0].hardware.gpus[0].occupied = true;
    Pass pass(nodes, {}, kNoon);
    EXPECT_EQ(offered(pass, asking(2)), Wait::nodes_unavailable);
    EXPECT_EQ(offered(pass, asking(1)), Wait::none);
}

}  // namespace
}  // namespace berth
