// What is recorded of a job, and what other users may read of it.
#include "controller/core/pretend_cluster.h"
#include "dialects/fixtures.h"
#include "model/redaction.h"
#include "protocol/codec/codec.h"

namespace berth::controller::job_record_tests {
namespace {

std::int64_t jobs_counted(PretendCluster& cluster) {
    std::int64_t jobs = 0;
    for (const Charge& charge : report_usage(cluster.state(), {}, cluster.now()).charges)
        jobs += charge.jobs;
    return jobs;
}

TEST(Usage, CountsAJobOnceThoughItWasCancelledBeforeItEverRan) {
    PretendCluster cluster;
    JobSpec spec = asking(1);
    spec.hold = true;
    const JobId id = cluster.add(spec);
    for (const Verb verb : {Verb::cancel, Verb::requeue_held, Verb::cancel})
        cluster.order(verb, {{id}});
    EXPECT_EQ(jobs_counted(cluster), 0);

    cluster.order(Verb::requeue, {{id}});
    EXPECT_EQ(jobs_counted(cluster), 1);

    for (const Verb verb : {Verb::requeue_held, Verb::cancel, Verb::requeue})
        cluster.order(verb, {{id}});
    cluster.end({id});
    EXPECT_EQ(jobs_counted(cluster), 1);
}

JobId submit_script(PretendCluster& cluster, Dialect dialect, const Script& script) {
    const Draft draft = draft_job(dialect, script, dialect_tests::alice());
    return cluster.add(draft.spec, PretendCluster::user(), script.text);
}

JobView as_seen_by(PretendCluster& cluster, JobId id, const std::string& user) {
    std::vector<JobView> views = cluster.jobs({id});
    hide_private_parts(cluster.state(), PretendCluster::user(user), views);
    return views.at(0);
}

TEST(Privacy, ShowsNoCommandLineToOtherUsersInAnyDialect) {
    const std::vector<Script> scripts{Script::from_words({"./train", "--token", "hunter2"}),
                                      Script::from_words({"train --token hunter2"}),
                                      Script::from_words({"TOKEN=hunter2", "train"}),
                                      Script::from_shell_line("TOKEN=hunter2 train"),
                                      Script::from_shell_line("train<<<hunter2"),
                                      Script::from_bytes("", "#!/bin/sh\n  train hunter2\n")};
    for (const Dialect dialect : {Dialect::berth, Dialect::slurm, Dialect::pbs, Dialect::lsf}) {
        for (const Script& script : scripts) {
            const bool is_shell_line = !script.command.empty() && script.arguments.empty();
            if (dialect == Dialect::berth && is_shell_line) continue;
            PretendCluster cluster;
            const JobId id = submit_script(cluster, dialect, script);
            cluster.change({id}, {.comment = "changed while it runs"});

            const JobView view = as_seen_by(cluster, id, "bob");
            EXPECT_FALSE(contains(encode(Reply(JobPage{{view}})), "hunter2")) << script.text;
            // A brief listing is not redacted, and is made only of plain entries.
            const Entry& entry = cluster.state().entry(id);
            EXPECT_FALSE(entry.is_plain() && contains(entry.spec().name, "hunter2"));
        }
    }
}

TEST(Privacy, KeepsTheNamesThatOwnersSeeOrChoose) {
    PretendCluster cluster;
    const JobId id = submit_script(cluster, Dialect::lsf, Script::from_shell_line("./train -k 1"));
    EXPECT_EQ(as_seen_by(cluster, id, "ann").spec().name, "./train -k 1");
    EXPECT_EQ(as_seen_by(cluster, id, "bob").spec().name, "train");

    cluster.change({id}, {.name = "second try"});
    EXPECT_EQ(as_seen_by(cluster, id, "bob").spec().name, "second try");
    const JobId chosen =
        submit_script(cluster, Dialect::lsf, Script::from_bytes("", "#BSUB -J 'a b'\ntrue\n"));
    EXPECT_EQ(as_seen_by(cluster, chosen, "bob").spec().name, "a b");
}

TEST(Privacy, CutsTheNameOfAJobThatAnOlderReleaseQueued) {
    Submission old{.spec = {.dialect = Dialect::lsf, .name = "train --token hunter2"}};
    redact(old);
    EXPECT_EQ(old.spec.name, "train");
}

}  // namespace
}  // namespace berth::controller::job_record_tests
