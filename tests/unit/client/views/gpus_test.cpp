// What the views say of shared, sliced, faulty and hung GPUs.
#include "client/views/gpu_status.h"
#include "client/views/node_table.h"
#include "client/views/wording.h"
#include "model/efficiency.h"
#include "support.h"

namespace berth::views {
namespace {

NodeView node_of_one_card() {
    NodeView view{.node = node_with("n1", 8, 1)};
    view.node.hardware.gpus[0].memory = 81920;
    return view;
}

JobView job_on_one_card() {
    JobView view{.submission = std::make_shared<Submission>(Submission{.spec = asking(1)})};
    view.job.state = JobState::running;
    view.job.attempt = {
        .number = 1,
        .allocation = {{.node = "n1", .cpus = 1, .gpus = node_of_one_card().node.hardware.gpus}},
        .started = kNoon};
    view.job.attempt.parts.resize(1);
    return view;
}

TEST(GpuViews, AddUpTheJobsOnACard) {
    NodeView view = node_of_one_card();
    const Gpu& gpu = view.node.hardware.gpus[0];
    view.holders = {{.uuid = gpu.uuid, .sample = {{0, 1000}}, .is_idle = true, .share = 2048},
                    {.uuid = gpu.uuid, .sample = {{40, 3000}}, .share = 4096}};
    const GpuStatus status = status_of(view, gpu);
    EXPECT_EQ(status.busy, 40);
    EXPECT_EQ(status.memory, 4000);
    EXPECT_EQ(status.shared, 6144);
    EXPECT_FALSE(status.is_idle);
}

TEST(GpuViews, SayHowSharesAreEnforced) {
    ClusterView cluster{.nodes = {node_of_one_card()}};
    NodeView& view = cluster.nodes[0];
    EXPECT_FALSE(contains(node_tables(cluster, {}), "enforced"));
    view.holders = {{.uuid = view.node.hardware.gpus[0].uuid, .share = 2048}};
    EXPECT_TRUE(contains(node_tables(cluster, {}), "n1: GPU shares are not enforced"));
    view.node.hardware.share_enforcement = ShareEnforcement::by_driver;
    EXPECT_TRUE(contains(node_tables(cluster, {}), "n1: GPU shares are enforced by the driver"));
}

TEST(GpuViews, TakeALoadThatCannotBeMeasuredAsUnknown) {
    JobView view = job_on_one_card();
    const GpuUse use{.peak_memory = 500, .latest = GpuSample{.busy = -1, .memory = 500}};
    view.job.attempt.parts[0].activity.gpus = {use};
    EXPECT_EQ(present_gpu_load(view.job), std::nullopt);

    view.job.state = JobState::completed;
    view.job.outcome = {.at = kNoon + Seconds{60}, .gpus = {use}};
    const Efficiency efficiency = efficiency_of(view).value_or(Efficiency{});
    EXPECT_EQ(efficiency.fitted.gpus, 1);
    EXPECT_TRUE(contains(describe_use(efficiency), "(load not known, up to 500M"));
}

TEST(GpuViews, NameAHungJobWithItsFigures) {
    JobView view = job_on_one_card();
    view.job.attempt.hung_since = kNoon;
    view.job.attempt.parts[0].activity.evidence = "100% busy at 70 W";
    EXPECT_EQ(describe_status(view), "on n1 (GPU 0); hung");
    EXPECT_EQ(hang_evidence(view.job), "a GPU of n1 has been 100% busy at 70 W");
}

TEST(GpuViews, PutWhyAGpuEndedAJobBeforeItsState) {
    JobView view = job_on_one_card();
    view.job.state = JobState::out_of_memory;
    view.job.outcome = {.detail = "it used 7000 MiB", .reason = EndReason::gpu_memory_limit};
    EXPECT_EQ(describe_status(view), "passed its share of GPU memory: it used 7000 MiB");

    view.job.state = JobState::node_failed;
    view.job.outcome = {.detail = "Xid 79", .reason = EndReason::gpu_fault};
    EXPECT_EQ(describe_status(view), "was ended by a GPU fault: Xid 79");
}

}  // namespace
}  // namespace berth::views
