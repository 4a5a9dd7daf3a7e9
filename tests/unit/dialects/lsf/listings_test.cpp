// bjobs, bqueues, bhosts and bstat.

#include "dialects/fixtures.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"

namespace berth::dialect_tests {
namespace {

JobSpec bsub_spec(std::string_view options) {
    return draft_of(Dialect::lsf, "#BSUB -q normal", options).spec;
}

// A running job, a waiting one, a held one, and an array with two of its four elements running.
std::vector<JobView> lsf_queue() {
    const JobSpec train = bsub_spec("-J train -n 4 -R span[ptile=2] -W 1:00 -P proj1");
    const JobSpec array = bsub_spec("-J arr[1-4]%2");
    return {
        running_job(5, train, {on_node("lsf2", 2, 2), on_node("lsf1", 2, 2)}),
        pending_job(6, bsub_spec("-J a_very_long_job_name_indeed"), Wait::start_time),
        held_job(7, bsub_spec("-q short -J 'sleep 200'")),
        as_tasks(running_job(9, array, {on_node("lsf1", 1, 1)}), 8, "1"),
        as_tasks(running_job(10, array, {on_node("lsf1", 1, 1)}), 8, "2"),
        as_tasks(pending_job(8, array, Wait::array_limit), 8, "3-4"),
    };
}

std::string bjobs(std::string_view options, const std::vector<JobView>& jobs) {
    const Settings settings = command_line_of(lsf::kBjobs, options).settings;
    return lsf::bjobs_listing(lsf::bjobs_selection(jobs, settings, "cluster1"), settings,
                              listing_at(alice().now, "cluster1"));
}

TEST(Bjobs, ListsRunningJobsFirstWithALineForEachSlot) {
    const std::string header =
        "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME\n";
    const std::string train =
        "5       alice   RUN   normal     login       lsf2        train      Jan 30 12:00\n"
        "                                             lsf2\n"
        "                                             lsf1\n"
        "                                             lsf1\n";
    const std::string elements =
        "8       alice   RUN   normal     login       lsf1        arr[1]     Jan 30 12:00\n"
        "8       alice   RUN   normal     login       lsf1        arr[2]     Jan 30 12:00\n";
    const std::string waiting =
        "6       alice   PEND  normal     login                   *me_indeed Jan 30 12:00\n"
        "7       alice   PSUSP short      login                   sleep 200  Jan 30 12:00\n"
        "8       alice   PEND  normal     login                   arr[3]     Jan 30 12:00\n"
        "8       alice   PEND  normal     login                   arr[4]     Jan 30 12:00\n";
    EXPECT_EQ(bjobs("", lsf_queue()), header + train + elements + waiting);
    EXPECT_EQ(bjobs("-r", lsf_queue()), header + train + elements);
    EXPECT_EQ(bjobs("-m lsf2", lsf_queue()), header + train);
}

TEST(Bjobs, CutsNothingWhenWide) {
    const std::vector<JobView> jobs = lsf_queue();
    // clang-format off
    EXPECT_EQ(bjobs("-w", {jobs.at(0), jobs.at(1)}),
        "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME\n"
        "5       alice   RUN   normal     login       lsf2:lsf2:lsf1:lsf1 train      Jan 30 12:00\n"
        "6       alice   PEND  normal     login          -        a_very_long_job_name_indeed Jan 30 12:00\n");
    // clang-format on
}

TEST(Bjobs, LaysOutTheFieldsThatItIsGiven) {
    const Cases cases{
        {"-o 'jobid stat queue job_name'", "JOBID STAT QUEUE JOB_NAME\n5 RUN normal train\n"},
        {"-noheader -o 'JOBID proj_name'", "5 proj1\n"},
        {"-noheader -o 'jobid stat job_name delimiter=\"|\"'", "5|RUN|train\n"},
        {"-noheader -o 'jobid:8 stat:-6 job_name:3'", "5           RUN tra\n"},
    };
    for (const auto& [options, expected] : cases)
        EXPECT_EQ(bjobs(options, {lsf_queue().at(0)}), expected) << options;
}

TEST(Bjobs, TellsOfAJobInProse) {
    const std::string story = bjobs("-UF", {lsf_queue().at(0)});
    EXPECT_TRUE(story.starts_with(
        "\nJob <5>, Job Name <train>, User <alice>, Project <proj1>, Status <RUN>, Queue <normal>, "
        "Command <"));
    EXPECT_TRUE(contains(story, "\nSat Jan 30 12:00:00: Submitted from host <login>, CWD <"));
    EXPECT_TRUE(contains(bjobs("-UF", {lsf_queue().at(2)}), "\n PENDING REASONS:\n"));

    const JobView killed =
        finished_job(5, bsub_spec(""), JobState::cancelled, Cause::cancelled, {.signal = 2});
    EXPECT_TRUE(contains(bjobs("-UF", {killed}),
                         ": Exited with exit code 130. The CPU time used is 0.0 seconds.\n"));
    EXPECT_EQ(lsf::status_of(killed), "EXIT");
    EXPECT_EQ(lsf::exit_reason(killed), "TERM_OWNER: job killed by owner");
}

TEST(Bjobs, GivesTheFullerWordingOfAReasonOnce) {
    JobView waiting = pending_job(6, bsub_spec(""), Wait::held);
    const std::string brief = "held until it is released";
    waiting.reasons = {{"held", brief + " since noon"}, {"start_time", "not before one"}};
    EXPECT_EQ(lsf::pending_reasons(waiting),
              " The job was suspended by the user while pending;\n " + brief +
                  " since noon;\n not before one;\n");
}

TEST(Bjobs, SaysWhatItDidNotFind) {
    const Cases cases{
        {"", "No unfinished job found\n"},  {"-a", "No job found\n"},
        {"-p", "No pending job found\n"},   {"-r", "No running job found\n"},
        {"-s", "No suspended job found\n"},
    };
    for (const auto& [options, expected] : cases)
        EXPECT_EQ(lsf::nothing_found(command_line_of(lsf::kBjobs, options).settings), expected);
}

TEST(Bqueues, CountSlotsAndNotJobs) {
    const ClusterView cluster{.queues = {{.name = "normal"}, {.name = "short"}}};
    const Settings settings =
        command_line_of(lsf::kBqueues, "-o 'queue_name njobs pend run susp'").settings;
    EXPECT_EQ(lsf::sheet_text(lsf::queue_sheet(cluster, lsf_queue(), {}), settings),
              "QUEUE_NAME NJOBS PEND RUN SUSP\nnormal 9 3 6 0\nshort 1 1 0 0\n");
}

TEST(Bhosts, CountSlotsAndNotJobs) {
    ClusterView cluster{.nodes = {idle_node("lsf1", 16, 0, 1024, {"normal"}),
                                  idle_node("lsf2", 16, 0, 1024, {"normal"})}};
    cluster.nodes[0].used_cpus = 4;
    cluster.nodes[1].used_cpus = 2;
    EXPECT_EQ(lsf::sheet_text(lsf::host_sheet(cluster, lsf_queue(), {}, false),
                              command_line_of(lsf::kBhosts, "").settings),
              "HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV\n"
              "lsf1               ok              -     16      4      4      0      0      0\n"
              "lsf2               ok              -     16      2      2      0      0      0\n");
}

TEST(Bstat, ShowsWhatEachJobHolds) {
    const JobView train = running_job(12, bsub_spec("-q gpua100 -J train"), {on_node("n1", 8, 8)});
    EXPECT_EQ(lsf::bstat_listing({&train}, command_line_of(lsf::kBstat, "").settings,
                                 alice().now + Seconds{192}),
              "JOBID      USER    QUEUE      JOB_NAME   NALLOC STAT  START_TIME      ELAPSED\n"
              "12         alice   gpua100    train           8 RUN   Jan 30 12:00    0:03:12\n");
}

}  // namespace
}  // namespace berth::dialect_tests
