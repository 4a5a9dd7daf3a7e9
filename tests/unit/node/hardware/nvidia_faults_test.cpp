#include "node/hardware/nvidia_faults.h"

#include "support.h"

namespace berth::node {
namespace {

Gpu gpu_with(const NvidiaHealth& health) {
    Gpu gpu{.fault = "an earlier fault", .fault_kind = GpuFaultKind::failed};
    note_health(health, gpu);
    return gpu;
}

TEST(NvidiaFaults, LeaveACardInServiceAfterAProgramsOwnXidOrAHarmlessOne) {
    for (const unsigned xid :
         {8U, 11U, 13U, 25U, 31U, 32U, 68U, 69U, 94U, 43U, 45U, 63U, 92U, 999U})
        EXPECT_FALSE(calls_for_action(xid)) << xid;
    EXPECT_EQ(gpu_with({}), Gpu{});
}

TEST(NvidiaFaults, KeepACardOutUntilARebootAfterASevereXid) {
    for (const unsigned xid : {46U, 48U, 62U, 64U, 74U, 79U, 95U, 109U, 119U, 144U, 150U, 158U}) {
        EXPECT_TRUE(calls_for_action(xid)) << xid;
        const Gpu gpu = gpu_with({.xid = xid});
        EXPECT_TRUE(gpu.fault.ends_with(formatted("(Xid {})", xid))) << gpu.fault;
        EXPECT_EQ(gpu.fault_span, GpuFaultSpan::until_reboot);
    }
}

TEST(NvidiaFaults, PreferTheDriversVerdictToTheXid) {
    EXPECT_EQ(gpu_with({.recovery_action = nvml::kNoRecovery, .xid = 145}).fault, "");
    const Gpu gpu = gpu_with({.recovery_action = nvml::kRecoverByDrainAndReset, .xid = 95});
    EXPECT_EQ(gpu.fault, "it needs a reset once its jobs have ended (Xid 95)");
    EXPECT_EQ(gpu.fault_kind, GpuFaultKind::failing);
    EXPECT_EQ(gpu.fault_span, GpuFaultSpan::while_reported);
}

TEST(NvidiaFaults, TakeACardOutOnAVerdictFromANewerDriver) {
    EXPECT_EQ(gpu_with({.recovery_action = 7}).fault, "its driver asks for recovery action 7");
}

}  // namespace
}  // namespace berth::node
