// What a PBS job finds when it starts: variables, its node file and its output files.

#include "dialects/fixtures.h"
#include "dialects/pbs/pbs.h"

namespace berth::dialect_tests {
namespace {

JobView pbs_job(std::string_view options, const Allocation& allocation = {on_node("pbs1", 1, 1)}) {
    return running_job(16, draft_of(Dialect::pbs, "#PBS -q workq", options).spec, allocation);
}

TEST(PbsVariables, DescribeTheJobAndWhereItCameFrom) {
    const Runtime runtime = runtime_of(pbs_job("-A acct1"), "pbs1");
    EXPECT_EQ(runtime.folder, "/home/alice");
    expect_values(job_variables(runtime, {}),
                  "ENVIRONMENT=BATCH; NCPUS=1; OMP_NUM_THREADS=1; PBS_ACCOUNT=acct1;"
                  "PBS_ENVIRONMENT=PBS_BATCH; PBS_JOBDIR=/home/alice; PBS_JOBID=16.pbs1;"
                  "PBS_JOBNAME=job.sh; PBS_NODENUM=0; PBS_O_HOST=login; PBS_O_QUEUE=workq;"
                  "PBS_O_SYSTEM=Linux; PBS_O_WORKDIR=/home/alice/work; PBS_QUEUE=workq;"
                  "PBS_TASKNUM=1; !PBS_ARRAY_INDEX; !PBS_ARRAY_ID");
}

TEST(PbsVariables, OfASubjobNameItAndItsArray) {
    const Runtime runtime = runtime_of(as_tasks(pbs_job("-J 2-4:2 -N arr"), 37, "2"), "pbs1");
    expect_values(runtime.variables,
                  "PBS_ARRAY_ID=37[].pbs1; PBS_ARRAY_INDEX=2; PBS_JOBID=37[2].pbs1;"
                  "PBS_JOBNAME=arr; !PBS_ACCOUNT");
    EXPECT_EQ(runtime.output.path, "/home/alice/work/arr.o37.2");
    EXPECT_EQ(runtime.error.path, "/home/alice/work/arr.e37.2");
}

TEST(PbsNodeFile, HasALineForEachMpiProcess) {
    struct Row {
        std::string_view options;
        Allocation allocation;
        std::string_view threads;
        std::string_view node_file;
    };
    const std::initializer_list<Row> rows{
        {"-l select=2:ncpus=2", {on_node("pbs1", 4, 2)}, "2", "pbs1\npbs1\n"},
        {"-l select=2:ncpus=4:mpiprocs=2:ompthreads=2 -l place=scatter",
         {on_node("pbs1", 4, 2), on_node("pbs2", 4, 2)},
         "2",
         "pbs1\npbs1\npbs2\npbs2\n"},
        {"-l select=1:ncpus=4:mpiprocs=4",
         {on_node("pbs1", 4, 4)},
         "4",
         "pbs1\npbs1\npbs1\npbs1\n"},
        {"-l nodes=2:ppn=2",
         {on_node("pbs1", 2, 2), on_node("pbs2", 2, 2)},
         "2",
         "pbs1\npbs1\npbs2\npbs2\n"},
        {"-l ncpus=4", {on_node("pbs1", 4, 1)}, "4", "pbs1\n"},
    };
    for (const auto& [options, allocation, threads, node_file] : rows) {
        SCOPED_TRACE(options);
        const JobView job = pbs_job(options, allocation);
        const Runtime runtime = runtime_of(job, "pbs1");
        EXPECT_EQ(job.spec().resources.tasks(), std::ranges::count(node_file, '\n'));
        EXPECT_EQ(variable(runtime.variables, "NCPUS"), threads);
        EXPECT_EQ(variable(runtime.variables, "OMP_NUM_THREADS"), threads);
        EXPECT_EQ(runtime.files.at(variable(runtime.variables, "PBS_NODEFILE")), node_file);
    }
}

TEST(PbsFiles, AreNamedAfterTheJobInTheSubmittingFolder) {
    const Cases cases{
        {"", "output=/home/alice/work/job.sh.o16; error=/home/alice/work/job.sh.e16"},
        {"-j oe -N oe", "output=/home/alice/work/oe.o16; error="},
        {"-j eo -N eo", "output=/home/alice/work/eo.e16; error="},
        {"-o o.txt -e e.txt", "output=/home/alice/work/o.txt; error=/home/alice/work/e.txt"},
        {"-o logs -e logs/", "output_in_folder=16.pbs1.OU; error_in_folder=16.pbs1.ER"},
        {"-o pbs1:/data/hp", "output=/data/hp"},
        {"-o pbs1:hp", "output=/home/alice/hp"},
        {"-o v.$PBS_JOBID", "output=/home/alice/work/v.$PBS_JOBID"},
    };
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        const Runtime runtime = runtime_of(pbs_job(options), "pbs1", {{"HOME", "/home/alice"}});
        expect_values({{"output", runtime.output.path},
                       {"error", runtime.error.path},
                       {"output_in_folder", runtime.output.name},
                       {"error_in_folder", runtime.error.name}},
                      expected);
    }

    const Runtime subjob =
        runtime_of(as_tasks(pbs_job("-J 1-2 -o ai.^array_index^"), 73, "2"), "pbs1");
    EXPECT_EQ(subjob.output.path, "/home/alice/work/ai.2");
    EXPECT_EQ(subjob.output.name, "73[2].pbs1.OU");
}

TEST(PbsNotices, AreOnlyForALimit) {
    const JobView job = pbs_job("-l walltime=5");
    const Instant later = alice().now + Seconds{40};
    EXPECT_EQ(ending_notice(job, Cause::time_limit, later),
              "=>> PBS: job killed: walltime 40 exceeded limit 5\n");
    EXPECT_EQ(ending_notice(job, Cause::cancelled, later), "");
    EXPECT_EQ(pbs::describe_task_exit(1, {.code = 1}, false),
              "pbsdsh: task 0x00000001 exit status 1\n");
}

}  // namespace
}  // namespace berth::dialect_tests
