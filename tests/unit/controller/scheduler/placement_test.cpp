#include "controller/scheduler/placement.h"
#include "controller/admission/admission.h"
#include "support.h"

namespace berth::scheduler {
namespace {

Queue every_node() { return {.name = "main", .has_every_node = true}; }

std::optional<Allocation> place_on_idle(const Resources& resources,
                                        const std::vector<Node>& nodes) {
    Rooms rooms;
    for (const Node& node : nodes) rooms.push_back(Room::whole(node));
    return place(resources, every_node(), rooms);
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
            admission::require_fit(resources, every_node(), nodes);
        } catch (const Failure& failure) {
            fix = failure.error().fix;
        }
        RC_ASSERT(fix.empty() == place_on_idle(resources, nodes).has_value());
    }));
}

}  // namespace
}  // namespace berth::scheduler
