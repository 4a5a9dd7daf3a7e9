#include "client/operations/submit.h"

#include "client/operations/drafting.h"
#include "client/operations/memory_cluster.h"

namespace berth::operations {
namespace {

Draft draft_of(const Script& script) { return draft_for_berth(job_options(), script, LsfHabits{}); }

TEST(Submit, QueuesTheJobAndATrialQueuesNothing) {
    MemoryCluster cluster;
    const Script script = Script::from_bytes("job.sh", "#!/bin/sh\n#SBATCH -J train\ntrue\n");

    EXPECT_EQ(submit(cluster, draft_of(script), script).id, 1);
    try_out(cluster, draft_of(script), script);

    ASSERT_EQ(cluster.submissions.size(), 2U);
    EXPECT_EQ(cluster.submissions[0].spec.name, "train");
    EXPECT_EQ(cluster.submissions[0].payload.script, script.text);
    EXPECT_FALSE(cluster.submissions[0].trial);
    EXPECT_TRUE(cluster.submissions[1].trial);
}

TEST(Submit, PointsTheClustersRefusalAtTheLineThatCausedIt) {
    MemoryCluster cluster;
    cluster.refusal = Error{.code = Code::over_time_limit, .message = "too long"};
    const Script script =
        Script::from_bytes("job.sh", "#!/bin/sh\n#SBATCH -J train\n#SBATCH -t 90\ntrue\n");

    const Error error = refusal_of([&] { submit(cluster, draft_of(script), script); });

    EXPECT_EQ(error.file, "job.sh");
    EXPECT_EQ(error.place.line, 3);
}

TEST(Submit, RefusesAtTheFirstErrorAndReportsTheOtherFindings) {
    const Script script = Script::from_bytes("job.sh", "#!/bin/sh\none\ntwo\n");
    const Finding warning{.rule = "mild", .severity = Severity::warning, .line = 2};
    const Finding fatal{.rule = "grave", .severity = Severity::error, .line = 3};
    Findings reported;
    const Observer observer{.on_refusal = [&](const Findings& others) { reported = others; }};

    refuse_if_fatal({warning}, script, observer);
    EXPECT_TRUE(reported.empty());

    const Error error = refusal_of([&] { refuse_if_fatal({warning, fatal}, script, observer); });
    EXPECT_EQ(error.code, Code::cannot_run);
    EXPECT_EQ(error.place.line, 3);
    EXPECT_TRUE(contains(error.fix, "# berth: ignore grave"));
    ASSERT_EQ(reported.size(), 1U);
    EXPECT_EQ(reported[0].rule, "mild");
}

}  // namespace
}  // namespace berth::operations
