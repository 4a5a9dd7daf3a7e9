#include "model/redaction.h"

#include "protocol/codec/codec.h"
#include "support.h"

namespace berth {
namespace {

TEST(Redaction, LeavesNoWordOfWhatAJobRunsOrWhereItWrites) {
    Submission submission{.spec = asking(2, 5), .findings = {{.message = "secret"}}};
    JobSpec& spec = submission.spec;
    spec.program = {.command = "secret", .arguments = {"secret"}, .folder = "secret"};
    spec.streams = {.input = "secret", .output = "secret"};
    spec.mail.addresses = {"secret"};
    spec.submit_folder = "secret";
    spec.session = {.words = {"secret"}};
    Job job{.attempt = {.logs = Logs{.output = {"secret"}},
                        .ending = Outcome{.detail = "secret"},
                        .own_submission = std::make_shared<Submission>(submission)},
            .outcome = Outcome{.status = {.code = 3}, .detail = "secret"}};

    redact(submission);
    redact(job);

    EXPECT_FALSE(contains(encode(submission), "secret"));
    EXPECT_FALSE(contains(encode(job), "secret"));
    // Others still see what the job holds, that it is interactive, and how it ended.
    EXPECT_EQ(spec.resources.gpus(), 2);
    EXPECT_TRUE(spec.session);
    EXPECT_EQ(job.outcome.value_or(Outcome{}).status.code, 3);
}

}  // namespace
}  // namespace berth
