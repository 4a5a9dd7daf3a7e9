// What an LSF job finds when it starts, and the report that ends its output.

#include "dialects/fixtures.h"
#include "dialects/lsf/lsf.h"

namespace berth::dialect_tests {
namespace {

JobView lsf_job(std::string_view options, const Allocation& allocation = {on_node("lsf1", 1, 1)}) {
    return running_job(30, draft_of(Dialect::lsf, "#BSUB -q normal", options).spec, allocation);
}

TEST(LsfVariables, ListAHostForEachSlot) {
    const JobView job = lsf_job("-o /dev/null -J e -n 3 -R span[ptile=2]",
                                {on_node("lsf2", 2, 2), on_node("lsf1", 1, 1)});
    const Runtime runtime = runtime_of(job, "cluster1");
    EXPECT_EQ(runtime.folder, "/home/alice/work");
    expect_values(runtime.variables,
                  "LSB_HOSTS=lsf2 lsf2 lsf1; LSB_MCPU_HOSTS=lsf2 2 lsf1 1; LSB_JOBID=30;"
                  "LSB_JOBINDEX=0; LSB_JOBNAME=e; LSB_OUTPUTFILE=/dev/null; LSB_QUEUE=normal;"
                  "LSB_SUB_HOST=login; LS_SUBCWD=/home/alice/work; !LSB_JOBINDEX_END;"
                  "!LSB_INTERACTIVE; !LSB_ERRORFILE");
}

TEST(LsfVariables, OfAnElementHaveTheArraysId) {
    expect_values(runtime_of(as_tasks(lsf_job("-J e[2-4:2]"), 57, "2"), "cluster1").variables,
                  "LSB_JOBID=57; LSB_JOBINDEX=2; LSB_JOBINDEX_END=4; LSB_JOBINDEX_STEP=2");
}

TEST(LsfFiles, HaveTheIdAndTheIndexFilledIn) {
    const Runtime plain = runtime_of(lsf_job("-o ix/%J.%I -i in.txt"), "cluster1");
    EXPECT_EQ(plain.output.path, "/home/alice/work/ix/30.0");
    EXPECT_EQ(plain.input, "/home/alice/work/in.txt");
    EXPECT_EQ(plain.error.path, "");

    const JobView element = as_tasks(lsf_job("-J a[1-2] -o ix/%J.%I"), 73, "2");
    EXPECT_EQ(runtime_of(element, "cluster1").output.path, "/home/alice/work/ix/73.2");
    EXPECT_EQ(runtime_of(lsf_job("-o logs/"), "cluster1").output.name, "30.out");
    EXPECT_EQ(runtime_of(lsf_job("-P p -cwd %H/%U/%P/%J"), "cluster1").folder,
              "/home/alice/alice/p/30");
}

TEST(LsfReport, HasTheLinesThatToolsLookFor) {
    const JobSpec spec = lsf_job("-J rep -o f.out").spec();
    const JobView failed = finished_job(53, spec, JobState::failed, Cause::exited, {.code = 3});
    const std::string report = job_report(failed, "c", "echo out; exit 3\n");
    for (const char* part : {
             "\nSender: LSF System <lsfadmin@n1>\nSubject: Job 53: <rep> in cluster <c> Exited\n",
             "\n</home/alice/work> was used as the working directory.\n",
             "\nStarted at Sat Jan 30 12:00:00 2027\n",
             "\n# LSBATCH: User input\necho out; exit 3\n",
             "\nExited with exit code 3.\n\nResource usage summary:\n\n",
             "\n    Run time :                                   4 sec.\n",
         }) {
        EXPECT_TRUE(contains(report, part)) << part << report;
    }

    const JobView done = finished_job(53, spec, JobState::completed, Cause::exited, {});
    EXPECT_TRUE(contains(job_report(done, "c", "true\n"), "\nSuccessfully completed.\n"));
}

}  // namespace
}  // namespace berth::dialect_tests
