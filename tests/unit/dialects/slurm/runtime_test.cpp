// What a Slurm job and its steps find when they start: variables, file names and GPUs.

#include "base/format.h"
#include "dialects/fixtures.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::dialect_tests {
namespace {

JobView slurm_job(std::string_view options, const Allocation& allocation) {
    return running_job(131, draft_of(Dialect::slurm, "", options).spec, allocation);
}

Environment slurm_variables(const JobView& view) {
    return job_variables(runtime_of(view, "sandbox"), {});
}

// Two nodes, each with two tasks of four CPUs, and two GPUs.
JobView two_node_job() {
    return slurm_job("-N2 --ntasks-per-node=2 -c4 --mem=8G --gres=gpu:2",
                     {on_node("n1", 8, 2, 2, 8192), on_node("n2", 8, 2, 2, 8192)});
}

slurm::StepCall srun_in(const JobView& job, std::string_view options) {
    return {.settings = command_line_of(slurm::kSrun, options).settings,
            .view = job,
            .program = {.arguments = {"./worker"}, .folder = "/home/alice/work"},
            .environment = slurm_variables(job)};
}

// For a step of four tasks that is granted the whole of two_node_job().
StepPlan plan_of_whole_step(std::string_view options) {
    const JobView job = two_node_job();
    const slurm::StepCall call = srun_in(job, options);
    const Grant grant{.nodes = {{.part = 0, .ranks = {0, 1}, .gpus = {0, 1}},
                                {.part = 1, .ranks = {2, 3}, .gpus = {0, 1}}}};
    Strings warnings;
    return slurm::plan_step(call, slurm::step_needs(call, warnings), grant);
}

TEST(SlurmVariables, OfAPlainJobLeaveOutWhatWasNotAskedFor) {
    expect_values(
        slurm_variables(slurm_job("-J fit -p main -A lab", {on_node("n1", 1, 1)})),
        "SLURM_CLUSTER_NAME=sandbox; SLURM_CPUS_ON_NODE=1; SLURM_GTIDS=0; SLURM_JOBID=131;"
        "SLURM_JOB_ACCOUNT=lab; SLURM_JOB_CPUS_PER_NODE=1; SLURM_JOB_GID=1000; SLURM_JOB_ID=131;"
        "SLURM_JOB_NAME=fit; SLURM_JOB_NODELIST=n1; SLURM_JOB_NUM_NODES=1;"
        "SLURM_JOB_PARTITION=main; SLURM_JOB_QOS=normal; SLURM_JOB_UID=1000; SLURM_JOB_USER=alice;"
        "SLURM_LOCALID=0; SLURM_NNODES=1; SLURM_NODEID=0; SLURM_NODELIST=n1;"
        "SLURM_NODE_ALIASES=(null); SLURM_PRIO_PROCESS=0; SLURM_PROCID=0;"
        "SLURM_SUBMIT_DIR=/home/alice/work; SLURM_SUBMIT_HOST=login; SLURM_TASKS_PER_NODE=1;"
        "SLURM_TOPOLOGY_ADDR=n1; SLURM_TOPOLOGY_ADDR_PATTERN=node; SLURMD_NODENAME=n1;"
        "HOSTNAME=n1; ENVIRONMENT=BATCH; !SLURM_NTASKS; !SLURM_CPUS_PER_TASK; !SLURM_JOB_GPUS");
}

TEST(SlurmVariables, RepeatTheRequest) {
    expect_values(slurm_variables(two_node_job()),
                  "SLURM_NTASKS=4; SLURM_NPROCS=4; SLURM_NTASKS_PER_NODE=2; SLURM_CPUS_PER_TASK=4;"
                  "SLURM_CPUS_ON_NODE=8; SLURM_JOB_CPUS_PER_NODE=8(x2); SLURM_TASKS_PER_NODE=2(x2);"
                  "SLURM_JOB_NODELIST=n[1-2]; SLURM_MEM_PER_NODE=8192; !SLURM_MEM_PER_CPU;"
                  "SLURM_JOB_GPUS=0,1; SLURM_GPUS_ON_NODE=2; CUDA_VISIBLE_DEVICES=0,1;"
                  "!ROCR_VISIBLE_DEVICES; !GPU_DEVICE_ORDINAL; !ZE_AFFINITY_MASK");

    const JobView by_gpu =
        slurm_job("--gpus=1 --cpus-per-gpu=2 --mem-per-gpu=1G", {on_node("n1", 2, 1, 1, 1024)});
    expect_values(slurm_variables(by_gpu),
                  "SLURM_GPUS=1; SLURM_CPUS_PER_GPU=2; SLURM_MEM_PER_GPU=1024");
}

TEST(SlurmVariables, OfAnArraysTaskDescribeTheArray) {
    const JobView task = as_tasks(slurm_job("-a 3-7:2%2", {on_node("n1", 1, 1)}), 130, "5");
    expect_values(slurm_variables(task),
                  "SLURM_JOB_ID=131; SLURM_ARRAY_JOB_ID=130; SLURM_ARRAY_TASK_ID=5;"
                  "SLURM_ARRAY_TASK_COUNT=3; SLURM_ARRAY_TASK_MIN=3; SLURM_ARRAY_TASK_MAX=7;"
                  "SLURM_ARRAY_TASK_STEP=2");
    EXPECT_EQ(runtime_of(task, "sandbox").output.path, "/home/alice/work/slurm-130_5.out");
}

TEST(SlurmFiles, PatternsAreExpanded) {
    const Cases cases{
        {"", "slurm-131.out"},
        {"-o %j.%J", "131.131"},
        {"-J fit -o %x-%u", "fit-alice"},
        {"-o %N", "n1"},
        {"-o %n.%t", "0.0"},
        {"-o %s", "batch"},
        {"-o %5j", "00131"},
        {"-o 100%%", "100%"},
        {"-o %z", "%z"},
        {"-o %A_%a", "131_4294967294"},
    };
    for (const auto& [options, name] : cases) {
        const Runtime runtime = runtime_of(slurm_job(options, {on_node("n1", 1, 1)}), "sandbox");
        EXPECT_EQ(runtime.output.path, formatted("/home/alice/work/{}", name)) << options;
        EXPECT_EQ(runtime.input, "/dev/null") << options;
    }
}

TEST(SlurmNotices, SayWhyTheJobWasEnded) {
    const JobView job = slurm_job("", {on_node("n1", 1, 1)});
    const auto notice = [&](Cause cause) { return ending_notice(job, cause, alice().now); };
    const std::string start =
        "slurmstepd-n1: error: *** JOB 131 ON n1 CANCELLED AT 2027-01-30T12:00:00";
    EXPECT_EQ(notice(Cause::cancelled), start + " ***\n");
    EXPECT_EQ(notice(Cause::time_limit), start + " DUE TO TIME LIMIT ***\n");
    EXPECT_EQ(notice(Cause::requeued), start + " DUE TO JOB REQUEUE ***\n");
}

TEST(SlurmSteps, TakeTheJobsShapeUnlessTheyAskForAnother) {
    const Cases cases{
        {"", "tasks=4; nodes=2; all_gpus=1"},
        {"-n1", "tasks=1; nodes=1"},
        {"-N1 -n2 -c2", "tasks=2; nodes=1; cpus_per_task=2"},
        {"--ntasks-per-node=1 --kill-on-bad-exit --mpi=none --ntasks=2", "tasks=2; nodes=2"},
        {"--gpus-per-task=1", "gpus_per_task=1; all_gpus=0"},
        {"--gres=none", "gpus_per_task=0; all_gpus=0"},
    };
    const JobView job = two_node_job();
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        Strings warnings;
        const StepNeeds needs = slurm::step_needs(srun_in(job, options), warnings);
        expect_values({{"tasks", std::to_string(needs.tasks)},
                       {"nodes", std::to_string(needs.nodes)},
                       {"cpus_per_task", std::to_string(needs.cpus_per_task)},
                       {"gpus_per_task", std::to_string(needs.gpus_per_task)},
                       {"all_gpus", needs.all_gpus ? "1" : "0"}},
                      expected);
        EXPECT_EQ(warnings, Strings{});
    }
}

TEST(SlurmSteps, TellEachTaskWhereItStands) {
    const NodeWork second_node = plan_of_whole_step("").nodes.at(1);
    Environment of_rank_3 = second_node.tasks.at(1).variables;
    of_rank_3.insert(second_node.environment.begin(), second_node.environment.end());
    expect_values(of_rank_3,
                  "SLURM_PROCID=3; SLURM_LOCALID=1; SLURM_NODEID=1; SLURM_GTIDS=2,3;"
                  "SLURM_STEPID=0; SLURM_STEP_ID=0; SLURM_STEP_NODELIST=n[1-2];"
                  "SLURM_STEP_NUM_NODES=2; SLURM_STEP_NUM_TASKS=4; SLURM_STEP_TASKS_PER_NODE=2(x2);"
                  "SLURM_STEP_GPUS=0,1; SLURM_DISTRIBUTION=block; SLURM_UMASK=0022;"
                  "SLURMD_NODENAME=n2; HOSTNAME=n1");
}

TEST(SlurmSteps, ShowATaskAllTheGpusOfItsNodeUnlessItHasItsOwn) {
    const auto gpus_of = [](std::string_view options, std::size_t task) {
        return plan_of_whole_step(options).nodes.at(0).tasks.at(task).gpus;
    };
    EXPECT_EQ(gpus_of("", 0), (std::vector{0, 1}));
    EXPECT_EQ(gpus_of("--gpus-per-task=1", 0), std::vector{0});
    EXPECT_EQ(gpus_of("--gpus-per-task=1", 1), std::vector{1});
    EXPECT_EQ(gpus_of("--gpu-bind=map_gpu:1,0", 0), std::vector{1});
}

TEST(SlurmSteps, OpenAFileForEachTaskOnlyIfItsNameDiffers) {
    EXPECT_EQ(plan_of_whole_step("-o %J.out").output, "/home/alice/work/131.0.out");
    EXPECT_EQ(plan_of_whole_step("-o %t.out").nodes.at(1).tasks.at(0).output,
              "/home/alice/work/2.out");
}

TEST(SlurmSteps, AreReportedInSrunsWords) {
    const auto report = [](const char* rank, ExitStatus status) {
        return slurm::describe_task_exit("n1", IndexSet::parse(rank), status);
    };
    EXPECT_EQ(report("1", {.code = 4}), "srun: error: n1: task 1: Exited with exit code 4\n");
    EXPECT_EQ(report("0", {.signal = 9}), "srun: error: n1: task 0: Killed\n");
    EXPECT_EQ(report("0", {.signal = 15}), "srun: error: n1: task 0: Terminated\n");
    EXPECT_EQ(report("0", {}), "");

    const JobView job = two_node_job();
    EXPECT_EQ(slurm::describe_step_refusal(job, {.code = Code::short_of_cpus}),
              "srun: error: Unable to create step for job 131: More processors requested than "
              "permitted\n");
    EXPECT_EQ(slurm::describe_step_abort(job, 0, Cause::cancelled, alice().now),
              "srun: Job step aborted: Waiting up to 32 seconds for job step to finish.\n"
              "slurmstepd-n1: error: *** STEP 131.0 ON n1 CANCELLED AT 2027-01-30T12:00:00 ***\n");
}

}  // namespace
}  // namespace berth::dialect_tests
