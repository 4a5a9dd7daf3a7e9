#include "client/operations/explain.h"

#include "client/operations/memory_cluster.h"

namespace berth::operations {
namespace {

TEST(Explain, GivesTheRuleThatHoldsAJobForApproval) {
    MemoryCluster cluster;
    Submission submission{
        .id = 7,
        .findings = {{.rule = "other"}, {.rule = "large-array", .fix = "try a few first"}}};
    submission.awaited = {"large-array"};
    cluster.add_job(submission).wait = Wait::approval;

    const Why why = explain(cluster, {7}, delegated_log_reader(cluster));

    EXPECT_EQ(why.cause.cause, "large-array");
    EXPECT_EQ(why.cause.fix, "try a few first");
}

TEST(Explain, FindsAFailuresCauseInItsLogAndAnswersWithoutTheLogToo) {
    MemoryCluster cluster;
    Job& job = cluster.add_job({.id = 7}, JobState::failed).job;
    job.outcome = Outcome{.status = {1}};
    job.attempt.logs = Logs{.output = {.path = "/out"}, .error = {.path = "/err"}};
    const auto evidence = [&] {
        return explain(cluster, {7}, delegated_log_reader(cluster)).cause.evidence;
    };
    const std::string line = "torch.OutOfMemoryError: CUDA out of memory.";
    EXPECT_EQ(evidence(), "");

    cluster.log = "epoch 1\n" + line + "\n";
    EXPECT_EQ(evidence(), line);
}

}  // namespace
}  // namespace berth::operations
