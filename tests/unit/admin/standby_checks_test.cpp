#include "admin/standby_checks.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

TEST(StandbyChecks, NameAnOldAgentThatHasLostItsController) {
    ClusterView cluster;
    cluster.controllers = {{.name = "a", .state = ControllerState::leading},
                           {.name = "b", .state = ControllerState::ready}};
    cluster.nodes = {{.node = {.name = "old", .last_seen_at = "10.0.0.1"}},
                     {.node = {.name = "new", .last_seen_at = "10.0.0.2", .agent_generation = 1}},
                     {.node = {.name = "absent"}}};
    EXPECT_EQ(examine_controllers(cluster).back().message,
              "the agent of old is too old to find a standby");
}

}  // namespace
}  // namespace berth
