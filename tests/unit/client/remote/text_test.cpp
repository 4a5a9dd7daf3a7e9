// Layouts that the real PBS and LSF print, and that berth's own drop-ins do not.
#include <gmock/gmock.h>

#include "client/remote/lsf.h"
#include "client/remote/pbs.h"
#include "client/remote/slurm.h"

namespace berth::remote {
namespace {

TEST(PbsText, ReadsWrappedValues) {
    const auto jobs = pbs_text::jobs_in(
        "Job Id: 12.server\n    Job_Name = train\n    Job_Owner = ana@login1\n    job_state = R\n  "
        "  queue = gpu\n"
        "    ctime = Fri Jan 30 14:00:00 2026\n    stime = Fri Jan 30 14:00:05 2026\n    exec_host "
        "= n1/0*8+n1/1*8+n\n\t2/0*8\n"
        "    Output_Path = login1:/home/ana/a-long-\n\tfolder/train.o12\n    Join_Path = oe\n    "
        "Resource_List.ncpus = 24\n"
        "    Resource_List.ngpus = 4\n    Resource_List.walltime = 04:00:00\n"
        "    Variable_List = "
        "PBS_O_HOME=/home/ana,\n\tPBS_O_WORKDIR=/home/ana/a\\,b,PBS_O_SYSTEM=Linux\n\n");
    ASSERT_EQ(jobs.size(), 1U);
    EXPECT_THAT(nodes_of(jobs[0].job.attempt.allocation), testing::ElementsAre("n1", "n2"));
    EXPECT_EQ(jobs[0].gpus(), 4);
    EXPECT_EQ(jobs[0].spec().streams.output, "/home/ana/a-long-folder/train.o12");
    EXPECT_EQ(jobs[0].spec().submit_folder, "/home/ana/a,b");
    EXPECT_EQ(format_utc_time(jobs[0].job.attempt.started.value_or(Instant{})),
              "2026-01-30T14:00:05.000Z");
}

TEST(PbsText, TellsEndingsApart) {
    for (const auto& [status, state] : {std::pair("0", JobState::completed),
                                        {"3", JobState::failed},
                                        {"271", JobState::cancelled},
                                        {"-29", JobState::timed_out},
                                        {"-27", JobState::out_of_memory}}) {
        const auto jobs = pbs_text::jobs_in(
            std::string(
                "Job Id: 1.s\n    job_state = F\n    exec_host = n1/0\n    Exit_status = ") +
            status + "\n");
        EXPECT_EQ(jobs.at(0).job.state, state) << status;
    }
}

TEST(LsfText, ReadsCountedHostsAndANameWithTheDelimiter) {
    const auto jobs = lsf_text::jobs_in(
        "12^3^EXIT^ana^gpu^default^4*n1:4*n2^8^2^Jan 30 14:00^Jan 30 14:01^Jan 30 15:01 L^3600 "
        "second(s)^60.0/n1^140^"
        "TERM_RUNLIMIT: job killed after reaching LSF run time "
        "limit^-^/w^/w^out.%J.%I^-^-^a^b[3]\n",
        true);
    ASSERT_EQ(jobs.size(), 1U);
    EXPECT_EQ(jobs[0].job.ref().text(), "12_3");
    EXPECT_EQ(jobs[0].spec().name, "a^b");
    EXPECT_EQ(jobs[0].job.state, JobState::timed_out);
    EXPECT_EQ(jobs[0].spec().time_limit, Seconds{3600});
    EXPECT_EQ(jobs[0].spec().streams.output, "/w/out.%A.%a");
    EXPECT_THAT(nodes_of(jobs[0].job.attempt.allocation), testing::ElementsAre("n1", "n2"));
}

TEST(LsfText, GivesAGpuRowWithoutAHostToTheOneAbove) {
    const ClusterView cluster = lsf_text::cluster_in(
        {"HOST_NAME STATUS JL/U MAX NJOBS RUN SSUSP USUSP RSV\nn1 closed_Adm - 32 16 16 0 0 0\n",
         "HOST_NAME GPU_ID MODEL MUSED MRSV NJOBS RUN SUSP RSV\nn1 0 H100 2G 0M 1 1 0 0\n   1 H100 "
         "0M 0M 0 0 0 0\n",
         "HOST_NAME type model cpuf ncpus maxmem maxswp server RESOURCES\nn1 X86_64 EPYC 1.0 32 "
         "754.5G 4G Yes (gpu80gb avx2)\n"});
    const Node& node = cluster.nodes.at(0).node;
    ASSERT_EQ(node.hardware.gpus.size(), 2U);
    EXPECT_TRUE(node.hardware.gpus[0].occupied && !node.hardware.gpus[1].occupied && node.drained);
    EXPECT_EQ(node.hardware.memory, 772608);
    EXPECT_THAT(node.features, testing::ElementsAre("gpu80gb", "avx2"));
}

TEST(SlurmText, CountsGpusInEveryVersionsSpelling) {
    for (const char* gres : {"gpu:a100:4(S:0-1)", "gres:gpu:a100:4", "gres/gpu:a100=4",
                             "shard:8,gpu:a100:3(IDX:0,2-3),gpu:v100:1"}) {
        EXPECT_EQ(slurm_text::gpus_in_gres(gres).count, 4) << gres;
        EXPECT_EQ(slurm_text::gpus_in_gres(gres).model, "a100") << gres;
    }
}

}  // namespace
}  // namespace berth::remote
