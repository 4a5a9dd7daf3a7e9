#include "controller/core/gpu_faults.h"

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {
namespace {

// Two nodes with two GPUs each.
struct GpuTrouble : testing::Test {
    GpuTrouble() {
        for (const char* name : {"n1", "n2"}) join(name, "first boot");
    }

    static Hardware sound(const std::string& node) { return node_with(node, 8, 2).hardware; }
    void join(const std::string& node, const std::string& boot) {
        node_joined(
            state, {.node = node, .spool = "spool", .hardware = sound(node), .boot_id = boot}, now);
    }
    void break_gpu(const std::string& node, GpuFaultKind kind,
                   GpuFaultSpan span = GpuFaultSpan::while_reported) {
        Hardware hardware = sound(node);
        hardware.gpus[0].fault = "it is ill";
        hardware.gpus[0].fault_kind = kind;
        hardware.gpus[0].fault_span = span;
        node_changed(state, node, hardware, now);
    }
    void mend(const std::string& node) { node_changed(state, node, sound(node), now); }
    void resume(const std::string& node) {
        operate_on_nodes(state, {.operation = Operation::resume, .nodes = {node}}, "root", now);
    }
    const std::string& fault_on(const std::string& node) const {
        return state.find_node(node)->hardware.gpus.at(0).fault;
    }

    // A job that holds every GPU of both nodes.
    void submit_wide(std::optional<HangAction> if_hung = {}) {
        JobSpec spec = asking(2);
        spec.resources.chunks.at(0).count = 2;
        spec.requeue = true;
        spec.if_hung = if_hung;
        id = submit(state, {}, {.spec = spec}, now).id;
        run();
    }
    void run() {
        dispatch(state, now);
        tell("n2", {});
        tell("n1", {});
        now += Seconds{10};
    }
    void tell(const std::string& node, Activity activity, std::optional<Outcome> outcome = {}) {
        const Report report{.attempt = attempt_of(job()),
                            .outcome = std::move(outcome),
                            .ready = true,
                            .sent = now,
                            .activity = std::move(activity)};
        node_reported(state, node, report, now);
        state.check_invariants();
    }
    void end(Cause cause, int code = 0) {
        tell("n1", {}, Outcome{.cause = cause, .status = {code}, .at = now});
        tell("n2", {}, Outcome{.cause = Cause::cancelled, .at = now});
    }
    Job job() { return list_jobs(state, {.jobs = {{id}}}).at(0).job; }
    bool is_billed() { return !store.charges({}, Instant::max()).empty(); }

    Store store{":memory:"};
    State state{parse_site("[[nodes]]\nnames = \"n[1-2]\"\n", "site", "head"), store, 0};
    Instant now = kNoon;
    JobId id = 0;
};

TEST_F(GpuTrouble, KeepsOutACardThatFailsThreeTimesInADayUntilItIsResumed) {
    for (const int count : {0, 25, 1}) {
        now += std::chrono::hours{count};
        break_gpu("n1", GpuFaultKind::failing);
        mend("n1");
        EXPECT_EQ(fault_on("n1"), "");
    }
    break_gpu("n1", GpuFaultKind::failed);
    now += std::chrono::days{30};
    mend("n1");
    join("n1", "second boot");
    EXPECT_EQ(fault_on("n1"), "it keeps failing, so it is out until: berth resume n1");

    resume("n1");
    mend("n1");
    EXPECT_EQ(fault_on("n1"), "");
}

TEST_F(GpuTrouble, DoesNotCountACardThatWasOnlyNotReady) {
    for (int times = 0; times < 5; ++times) {
        break_gpu("n1", GpuFaultKind::not_ready);
        mend("n1");
    }
    EXPECT_EQ(fault_on("n1"), "");
}

TEST_F(GpuTrouble, DoesNotBlameEachCardForADriverThatIsOftenSlow) {
    Hardware silent = sound("n1");
    for (Gpu& gpu : silent.gpus) {
        gpu.fault = "its driver does not answer";
        gpu.fault_kind = GpuFaultKind::failing;
    }
    for (int times = 0; times < 5; ++times) {
        node_changed(state, "n1", silent, now);
        mend("n1");
    }
    EXPECT_EQ(fault_on("n1"), "");
}

TEST_F(GpuTrouble, KeepsAnXidsFaultPastANewAgentButNotPastAReboot) {
    break_gpu("n1", GpuFaultKind::failed, GpuFaultSpan::until_reboot);
    join("n1", "first boot");
    EXPECT_EQ(fault_on("n1"), "it is ill");
    join("n1", "second boot");
    EXPECT_EQ(fault_on("n1"), "");
}

TEST_F(GpuTrouble, BlamesAFaultThatIsHeardOfOnlyAfterTheScriptHasFailed) {
    submit_wide();
    tell("n1", {}, Outcome{.status = {1}, .at = now});
    break_gpu("n2", GpuFaultKind::failed);
    tell("n2", {}, Outcome{.cause = Cause::cancelled, .at = now});
    EXPECT_EQ(job().state, JobState::pending);
    EXPECT_TRUE(job().goes_first);
    EXPECT_EQ(job().earlier_runs.at(0).outcome.detail, "GPU 0 of n2 failed: it is ill");
    EXPECT_FALSE(is_billed());
}

TEST_F(GpuTrouble, BillsAJobThatSucceededBesideAFault) {
    submit_wide();
    break_gpu("n1", GpuFaultKind::failing);
    end(Cause::exited);
    EXPECT_EQ(job().state, JobState::completed);
    EXPECT_TRUE(is_billed());
}

TEST_F(GpuTrouble, BillsAJobThatFailedAfterItsCardHadRecovered) {
    submit_wide();
    break_gpu("n1", GpuFaultKind::failing);
    mend("n1");
    end(Cause::exited, 1);
    EXPECT_EQ(job().state, JobState::failed);
    EXPECT_TRUE(is_billed());
}

TEST_F(GpuTrouble, BillsAJobThatWorkedOnLongAfterAFault) {
    submit_wide();
    break_gpu("n1", GpuFaultKind::failing);
    now += std::chrono::hours{1};
    end(Cause::exited, 1);
    EXPECT_EQ(job().state, JobState::failed);
    EXPECT_TRUE(is_billed());
}

TEST_F(GpuTrouble, BillsAJobThatRanOutOfTimeBesideALostCardThatItNeverUsed) {
    submit_wide();
    break_gpu("n1", GpuFaultKind::failed);
    end(Cause::time_limit);
    EXPECT_EQ(job().state, JobState::timed_out);
    EXPECT_TRUE(is_billed());
}

TEST_F(GpuTrouble, StopsAJobOnlyOnceItHasUsedTheCardThatIsLost) {
    submit_wide();
    break_gpu("n1", GpuFaultKind::failed);
    EXPECT_FALSE(job().attempt.ending);
    EXPECT_EQ(job().attempt.notice.text, "GPU 0 of n1 failed: it is ill");

    tell("n1", {.gpus = {{.peak_memory = 4000}, {}}});
    end(Cause::cancelled);
    EXPECT_EQ(job().state, JobState::pending);
    EXPECT_FALSE(is_billed());
}

TEST_F(GpuTrouble, HoldsAJobUnderWhichCardsKeepFailing) {
    submit_wide();
    for (int faults = 1; faults <= 3; ++faults) {
        break_gpu("n1", GpuFaultKind::failed);
        end(Cause::exited, 1);
        EXPECT_EQ(job().held, faults == 3);
        resume("n1");
        mend("n1");
        if (faults < 3) run();
    }
    EXPECT_EQ(job().operator_hold, "GPUs have failed under it 3 times");
}

TEST_F(GpuTrouble, CallsAJobHungOnlyWhenEveryNodeHasStalledAndOneSpins) {
    submit_wide();
    tell("n1", {.progress = Progress::waiting});
    tell("n2", {.progress = Progress::waiting});
    EXPECT_FALSE(job().attempt.hung_since);
    tell("n2", {.progress = Progress::spinning});
    EXPECT_TRUE(job().attempt.hung_since);
    EXPECT_FALSE(job().attempt.ending);
    tell("n1", {.progress = Progress::working});
    EXPECT_FALSE(job().attempt.hung_since);
}

TEST_F(GpuTrouble, RestartsAHungJobThreeTimesAndThenEndsIt) {
    submit_wide(HangAction::restart);
    for (int hangs = 1; hangs <= 4; ++hangs) {
        tell("n1", {.progress = Progress::spinning});
        tell("n2", {.progress = Progress::spinning});
        end(Cause::cancelled);
        EXPECT_EQ(job().state, hangs < 4 ? JobState::pending : JobState::failed);
        if (hangs < 4) run();
    }
    EXPECT_EQ(job().outcome.value_or(Outcome{}).reason, EndReason::hung);
    EXPECT_TRUE(is_billed());
}

}  // namespace
}  // namespace berth::controller
