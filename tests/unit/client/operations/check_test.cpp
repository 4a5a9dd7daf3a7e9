#include "client/operations/check.h"

#include "client/operations/memory_cluster.h"

namespace berth::operations {
namespace {

// The rule and the line of each error.
Strings errors_in(const std::string& text) {
    SiteView view = MemoryCluster().site_view;
    view.site.is_detected = false;
    view.site.queues.at(0).max_time = std::chrono::hours{1};

    Strings errors;
    for (const Finding& finding : check(view, job_options(), Script::from_bytes("job.sh", text))) {
        if (finding.severity == Severity::error)
            errors.push_back(formatted("{}:{}", finding.rule, finding.line));
    }
    return errors;
}

TEST(CheckOperation, FindsNoErrorInAJobThatFits) {
    EXPECT_EQ(errors_in("#!/bin/sh\n#SBATCH -t 30\ntrue\n"), Strings{});
}

TEST(CheckOperation, GoesOnAfterARefusalToFindTheNext) {
    EXPECT_EQ(errors_in("#!/bin/sh\n#SBATCH -t 90\n#SBATCH --gpus 3\ntrue\n"),
              (Strings{"time-limit:2", "too-large:3"}));
}

TEST(CheckOperation, MakesAFindingOfADirectiveThatCannotBeRead) {
    EXPECT_EQ(errors_in("#!/bin/sh\n#SBATCH -t soon\ntrue\n"), Strings{"bad-request:2"});
}

}  // namespace
}  // namespace berth::operations
