#include "controller/core/launch_faults.h"

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {
namespace {

// Four nodes, and one job that may run only on n1.
struct LaunchFaults : testing::Test {
    LaunchFaults() {
        for (const char* name : {"n1", "n2", "n3", "n4"}) {
            Hardware hardware = node_with(name, 8, 2).hardware;
            hardware.runs_checks = true;
            node_joined(state, {.node = name, .spool = "spool", .hardware = hardware}, kNoon);
        }
        JobSpec spec = asking(1);
        spec.resources.chunks.at(0).host = "n1";
        spec.requeue = false;
        id = submit(state, {}, {.spec = spec}, kNoon).id;
        dispatch(state, kNoon);
    }

    void fail_launch(bool is_certain, int seconds_in_doubt = 0) {
        const Outcome outcome{.cause = is_certain ? Cause::declined : Cause::launch_failed,
                              .detail = "no home",
                              .at = kNoon};
        const LaunchFault fault{.check = check,
                                .problem = "no home",
                                .is_certain = is_certain,
                                .seconds_in_doubt = seconds_in_doubt};
        node_reported(state, "n1",
                      {.attempt = attempt_of(job()),
                       .outcome = outcome,
                       .sent = kNoon,
                       .launch_fault = fault},
                      kNoon);
        state.check_invariants();
    }

    void answer(const std::string& node, bool passed) {
        Hardware hardware = state.find_node(node)->hardware;
        hardware.answers = {{.check = check, .passed = passed}};
        node_changed(state, node, hardware, kNoon);
    }

    const Job& job() const { return state.job(id); }
    bool is_in_service() const { return state.find_node("n1")->takes_jobs(); }

    Store store{":memory:"};
    State state{parse_site("[[nodes]]\nnames = \"n[1-4]\"\n", "site", "head"), store, 0};
    NodeCheck check{.kind = NodeCheck::Kind::home};
    JobId id = 0;
};

TEST_F(LaunchFaults, BlamesTheNodeOnceHalfTheNodesHaveWhatItLacks) {
    answer("n2", true);
    answer("n3", false);
    fail_launch(false);
    EXPECT_EQ(job().state, JobState::running);

    answer("n4", true);
    fail_launch(false);
    EXPECT_EQ(job().state, JobState::pending);
    EXPECT_EQ(job().restarts, 0);
    EXPECT_FALSE(is_in_service());
    EXPECT_TRUE(store.charges({}, Instant::max()).empty());
}

TEST_F(LaunchFaults, LaunchesOnceMoreIfNoNodeHasIt) {
    for (const char* node : {"n2", "n3", "n4"}) answer(node, false);
    fail_launch(false);
    EXPECT_TRUE(is_in_service());
    dispatch(state, kNoon);
    fail_launch(false);
    EXPECT_EQ(store.family(id).at(0).job.state, JobState::failed);
}

TEST_F(LaunchFaults, HoldsTheJobIfNoOtherNodeAnswers) {
    fail_launch(false, 44);
    EXPECT_EQ(job().state, JobState::running);
    fail_launch(false, 45);
    EXPECT_TRUE(job().held);
    EXPECT_TRUE(is_in_service());
}

TEST_F(LaunchFaults, HoldsAJobThatOneNodeFailsAgainAndAgain) {
    check.kind = NodeCheck::Kind::launch;
    for (int launch = 1; launch <= 10; ++launch) {
        EXPECT_EQ(job().attempt.number, launch);
        fail_launch(true);
        dispatch(state, kNoon);
    }
    EXPECT_EQ(job().operator_hold, "n1 failed to start it 10 times: no home");
}

TEST_F(LaunchFaults, NeverPlacesAgainAJobThatBeganThoughItsNodeFindsNoClaim) {
    const AttemptId attempt = attempt_of(job());
    node_reported(state, "n1", {.attempt = attempt, .logs = Logs{}, .ready = true}, kNoon);
    node_reported(state, "n1", {.attempt = attempt, .outcome = Outcome{.cause = Cause::declined}},
                  kNoon);
    EXPECT_EQ(store.family(id).at(0).job.state, JobState::node_failed);
}

TEST_F(LaunchFaults, NeverPlacesAgainAJobThatBeganThoughItsNodeHasNoRecord) {
    node_reported(state, "n1", {.attempt = attempt_of(job()), .logs = Logs{}, .ready = true},
                  kNoon);
    node_joined(state, {.node = "n1", .spool = "spool", .hardware = node_with("n1", 8, 2).hardware},
                kNoon);
    EXPECT_EQ(store.family(id).at(0).job.state, JobState::node_failed);
}

}  // namespace
}  // namespace berth::controller
