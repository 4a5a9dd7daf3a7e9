// squeue, sinfo, sacct, scontrol and scancel.

#include "base/format.h"
#include "dialects/fixtures.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/nodes.h"
#include "dialects/slurm/status/queue.h"

namespace berth::dialect_tests {
namespace {

JobSpec sbatch_spec(std::string_view options) {
    return draft_of(Dialect::slurm, "#SBATCH -p main", options).spec;
}

// Two seconds after the jobs have started.
Viewpoint slurm_viewpoint() { return listing_at(alice().now + Seconds{2}, "sandbox"); }

JobView training_job() {
    const JobSpec spec =
        sbatch_spec("-J training-long-name -A root -c4 --mem=8G --gres=gpu:1 -t 90");
    return running_job(140, spec, {on_node("n1", 4, 1, 1, 8192)});
}

JobView throttled_tasks() {
    return as_tasks(pending_job(141, sbatch_spec("-J arr -a 0-9%2"), Wait::array_limit), 141,
                    "2-9");
}

std::string squeue(std::string_view options, const std::vector<JobView>& jobs) {
    const CommandLine line = command_line_of(slurm::kSqueue, options);
    slurm::QueueListing listing(line.settings, slurm_viewpoint());
    listing.add({.jobs = jobs});
    return listing.text();
}

std::string sacct(std::string_view options, const std::vector<JobView>& jobs) {
    return slurm::sacct_listing(jobs, command_line_of(slurm::kSacct, options).settings,
                                slurm_viewpoint());
}

TEST(Squeue, ListsPendingJobsFirstInItsUsualColumns) {
    const JobSpec array = sbatch_spec("-J arr -a 0-9%2");
    const std::vector jobs{
        training_job(),
        as_tasks(running_job(143, array, {on_node("n1", 1, 1)}), 141, "0"),
        throttled_tasks(),
        as_tasks(held_job(142, sbatch_spec("-J x.sh -a 1,3,5-7,20,30")), 142, "1,3,5-7,20,30"),
    };
    EXPECT_EQ(
        squeue("", jobs),
        "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)\n"
        "       141_[2-9%2]      main      arr    alice PD       0:00      1 (JobArrayTaskLimit)\n"
        "142_[1,3,5-7,20,30      main     x.sh    alice PD       0:00      1 (JobHeldUser)\n"
        "               140      main training    alice  R       0:02      1 n1\n"
        "             141_0      main      arr    alice  R       0:02      1 n1\n");
}

TEST(Squeue, HasAHeaderAndAValueForEachCode) {
    const Cases cases{
        {"-o %A", "JOBID\n140\n"},
        {"-o %K", "ARRAY_TASK_ID\nN/A\n"},
        {"-o %a", "ACCOUNT\nroot\n"},
        {"-o %q", "QOS\nnormal\n"},
        {"-o %T", "STATE\nRUNNING\n"},
        {"-o %r", "REASON\nNone\n"},
        {"-o %l", "TIME_LIMIT\n1:30:00\n"},
        {"-o %L", "TIME_LEFT\n1:29:58\n"},
        {"-o %C", "CPUS\n4\n"},
        {"-o %c", "MIN_CPUS\n4\n"},
        {"-o %m", "MIN_MEMORY\n8G\n"},
        {"-o %b", "TRES_PER_NODE\ngres:gpu:1\n"},
        {"-o %E", "DEPENDENCY\n(null)\n"},
        {"-o %k", "COMMENT\n(null)\n"},
        {"-o %f", "FEATURES\n(null)\n"},
        {"-o %Z", "WORK_DIR\n/home/alice/work\n"},
        {"-o %o", "COMMAND\n/home/alice/work/job.sh\n"},
        {"-h -O JobID:|,State:|,NodeList:", "140|RUNNING|n1\n"},
        {"-h -O jobid,name:10,state:.12", "140                 training-l     RUNNING\n"},
        {"-h -O tres-alloc:", "cpu=4,mem=8G,node=1,billing=4,gres/gpu=1\n"},
    };
    for (const auto& [options, expected] : cases)
        EXPECT_EQ(squeue(options, {training_job()}), expected) << options;
}

TEST(Squeue, MarksWhatAPendingJobLacks) {
    JobView waiting = pending_job(150, sbatch_spec("-d afterok:140"), Wait::dependency);
    waiting.verdicts = {Truth::undecided};
    EXPECT_EQ(squeue("-h -o %N|%B|%S|%e|%b|%l|%E|%r", {waiting}),
              "|n/a|N/A|N/A|N/A|UNLIMITED|afterok:140(unfulfilled)|Dependency\n");
}

TEST(Squeue, WritesAStepOnlyInALongRange) {
    const Cases cases{{"1-9:2", "148_[1,3,5,7,9]\n"}, {"1-99:2", "148_[1-99:2]\n"}};
    for (const auto& [indices, expected] : cases) {
        const JobSpec spec = sbatch_spec(formatted("-a {}", indices));
        EXPECT_EQ(squeue("-h -o %i", {as_tasks(pending_job(148, spec), 148, indices)}), expected);
    }
    EXPECT_EQ(squeue("-h -o %K", {throttled_tasks()}), "2-9%2\n");
    EXPECT_TRUE(squeue("-h -r -o %i", {throttled_tasks()}).starts_with("141_2\n141_3\n"));
}

TEST(Squeue, ShowsAFinishedJobOnlyIfAskedForItsState) {
    const JobView failed =
        finished_job(7, sbatch_spec(""), JobState::failed, Cause::exited, {.code = 3});
    EXPECT_EQ(squeue("-h", {failed}), "");
    EXPECT_EQ(squeue("-h -t all -o '%t %R'", {failed}), "F (NonZeroExitCode)\n");
}

TEST(Sinfo, HasARowForEachState) {
    ClusterView cluster{
        .name = "sandbox",
        .nodes = {idle_node("n1", 32, 2, 64000, {"main"}), idle_node("n2", 32, 2, 64000, {"main"})},
        .queues = {{.name = "main"}},
        .default_queue = "main"};
    cluster.nodes[0].used_cpus = 8;
    cluster.nodes[0].holders = {{.uuid = "GPU-n1-0", .job = {.id = 140}}};

    const Cases cases{
        {"",
         "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n"
         "main*        up   infinite      1    mix n1\n"
         "main*        up   infinite      1   idle n2\n"},
        {"-s",
         "PARTITION AVAIL  TIMELIMIT   NODES(A/I/O/T) NODELIST\n"
         "main*        up   infinite          1/1/0/2 n[1-2]\n"},
        {"-o %C", "CPUS(A/I/O/T)\n8/56/0/64\n"},
        {"-o %G", "GRES\ngpu:fake:2\n"},
        {"-o %f", "AVAIL_FEATURES\n(null)\n"},
        {"-o %E", "REASON\nnone\n"},
        {"-o %T", "STATE\nmixed\nidle\n"},
        {"-h -O gresused:", "gpu:fake:1(IDX:0)\ngpu:fake:0(IDX:N/A)\n"},
    };
    for (const auto& [options, expected] : cases) {
        const CommandLine line = command_line_of(slurm::kSinfo, options);
        EXPECT_EQ(slurm::sinfo_listing(cluster, line.settings, slurm_viewpoint()), expected)
            << options;
    }
}

TEST(Sacct, RulesItsColumnsAndMarksWhatItCuts) {
    const Cases cases{
        {"",
         "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode \n"
         "------------ ---------- ---------- ---------- ---------- ---------- -------- \n"
         "140          training-+       main       root          4    RUNNING      0:0 \n"
         "140.batch         batch                  root          4    RUNNING      0:0 \n"},
        {"-X -P -o JobID,Elapsed,End", "JobID|Elapsed|End\n140|00:00:02|Unknown\n"},
        {"-X -n -p -o AllocTRES", "billing=4,cpu=4,gres/gpu=1,mem=8G,node=1|\n"},
    };
    for (const auto& [options, expected] : cases)
        EXPECT_EQ(sacct(options, {training_job()}), expected) << options;
    EXPECT_EQ(sacct("-n -P -o JobID,NodeList", {throttled_tasks()}), "141_[2-9%2]|None assigned\n");
}

TEST(Sacct, RecordsAnEndingOnceForTheJobAndOnceForItsScript) {
    struct Row {
        JobState state;
        Cause cause;
        ExitStatus status;
        std::string_view expected;
    };
    const std::initializer_list<Row> rows{
        {JobState::failed, Cause::exited, {.code = 3}, "FAILED|3:0\nFAILED|3:0\n"},
        {JobState::failed, Cause::exited, {.signal = 9}, "FAILED|0:9\nCANCELLED|0:9\n"},
        {JobState::cancelled,
         Cause::cancelled,
         {.signal = 15},
         "CANCELLED by 0|0:0\nCANCELLED|0:15\n"},
        {JobState::timed_out, Cause::time_limit, {.signal = 15}, "TIMEOUT|0:0\nCANCELLED|0:15\n"},
        {JobState::failed, Cause::launch_failed, {}, "FAILED|0:53\nCANCELLED|0:53\n"},
    };
    for (const auto& [state, cause, status, expected] : rows) {
        JobView view = finished_job(7, sbatch_spec(""), state, cause, status);
        if (state == JobState::cancelled) view.job.cancelled_by = 0;
        EXPECT_EQ(sacct("-n -P -o State,ExitCode", {view}), expected);
    }
}

TEST(Scontrol, ShowsAJobInSlurmsLines) {
    const std::string record = slurm::show_job(training_job(), slurm_viewpoint(), {});
    EXPECT_TRUE(record.starts_with("JobId=140 JobName=training-long-name\n"));
    EXPECT_TRUE(record.ends_with("   TresPerNode=gres:gpu:1\n   \n\n"));
    for (const char* line : {
             "UserId=alice(1000) GroupId=lab(1000) MCS_label=N/A",
             "JobState=RUNNING Reason=None Dependency=(null)",
             "Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0",
             "RunTime=00:00:02 TimeLimit=01:30:00 TimeMin=N/A",
             "StartTime=2027-01-30T12:00:00 EndTime=2027-01-30T13:30:00 Deadline=N/A",
             "ReqNodeList=(null) ExcNodeList=(null)",
             "BatchHost=n1",
             "NumNodes=1 NumCPUs=4 NumTasks=1 CPUs/Task=4 ReqB:S:C:T=0:0:*:*",
             "TRES=cpu=4,mem=8G,node=1,billing=4,gres/gpu=1",
             "MinCPUsNode=4 MinMemoryNode=8G MinTmpDiskNode=0",
             "OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)",
             "Command=/home/alice/work/job.sh",
             "StdErr=/home/alice/work/slurm-140.out",
             "StdIn=/dev/null",
         }) {
        EXPECT_TRUE(contains(record, formatted("\n   {}\n", line))) << line << "\n" << record;
    }

    const std::string pending = slurm::show_job(throttled_tasks(), slurm_viewpoint(), {});
    EXPECT_TRUE(pending.starts_with(
        "JobId=141 ArrayJobId=141 ArrayTaskId=2-9%2 ArrayTaskThrottle=2 JobName=arr\n"));
    EXPECT_TRUE(contains(pending, "StartTime=Unknown"));
    EXPECT_FALSE(contains(pending, "BatchHost"));
}

TEST(Scontrol, UpdatesOnlyWhatItNames) {
    const Cases cases{
        {"JobName=renamed", "name=renamed; !time; !queue; !cpus"},
        {"TimeLimit=2:00:00 Partition=long", "time=7200; queue=long; !name"},
        {"TimeLimit=+30", "time=7200"},
        {"TimeLimit-=30", "time=3600"},
        {"Dependency=afterok:7", "dependency=succeeded:7"},
        {"ArrayTaskThrottle=4", "array_limit=4"},
        {"Requeue=0", "requeue=no"},
        {"MinMemoryNode=2048", "memory=2048; cpus=4; gpus=1"},
        {"Gres=gpu:2", "gpus=2; cpus=4; memory=8192"},
        {"NumNodes=2", "nodes=2; gpus=2; memory=16384"},
    };
    const JobView job = pending_job(140, training_job().spec());
    for (const auto& [words, expected] : cases) {
        SCOPED_TRACE(words);
        const auto assignments = slurm::parse_assignments(words_of(words));
        expect_values(facts_of(slurm::job_change(assignments, job, alice())), expected);
    }
}

TEST(Scancel, SignalsStepsTheScriptOrEverything) {
    const auto request = [](std::string_view line) {
        return slurm::scancel_request(command_line_of(slurm::kScancel, line), "alice");
    };
    EXPECT_EQ(request("141_[4-5]").verb, Verb::cancel);
    EXPECT_EQ(request("141_[4-5]").filter.jobs.at(0).text(), "141_[4-5]");
    EXPECT_EQ(request("-s USR1 7").verb, Verb::signal);
    EXPECT_EQ(request("-s USR1 7").target, SignalTarget::steps);
    EXPECT_EQ(request("-s USR1 -b 7").target, SignalTarget::script);
    EXPECT_EQ(request("-s USR1 -f 7").target, SignalTarget::everything);
}

TEST(SlurmRefusals, OfListingsAreInSlurmsWords) {
    const auto refusal = [](std::string_view command, const std::function<void()>& action) {
        return slurm::queue_refusal(command, error_from(action)).text;
    };
    const auto scancel = [](std::string_view line) {
        slurm::scancel_request(command_line_of(slurm::kScancel, line), "alice");
    };
    const auto squeue_of_abc = [] {
        slurm::squeue_filter(command_line_of(slurm::kSqueue, "-j abc"), "alice", {});
    };
    EXPECT_EQ(refusal("scancel", [&] { scancel(""); }),
              "scancel: error: No job identification provided\n");
    EXPECT_EQ(refusal("scancel", [&] { scancel("abc"); }), "scancel: error: Invalid job id abc\n");
    EXPECT_EQ(refusal("squeue", squeue_of_abc), "squeue: error: Invalid job id: abc\n");
    EXPECT_EQ(refusal("sacct", [] { sacct("-o bogus", {}); }),
              "sacct: error: Invalid field requested: \"bogus\"\n");
    EXPECT_EQ(slurm::queue_refusal("squeue", {.code = Code::no_such_job}).text,
              "slurm_load_jobs error: Invalid job id specified\n");
}

}  // namespace
}  // namespace berth::dialect_tests
