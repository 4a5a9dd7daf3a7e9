// What other schedulers print. tests/e2e has whole recordings of OpenPBS and volclava.
#include <gmock/gmock.h>

#include "base/format.h"
#include "client/remote/exit_records.h"
#include "client/remote/lsf.h"
#include "client/remote/pbs.h"
#include "client/remote/pbs_json.h"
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

TEST(PbsText, TakesNoMissingStatusForACancellation) {
    for (const auto& [lines, state] :
         {std::pair("F\n    exec_host = n1/0", JobState::ended),
          {"X\n    comment = Subjob finished", JobState::ended},
          {"X\n    comment = Subjob terminated", JobState::cancelled},
          {"F\n    substate = 91", JobState::cancelled},
          {"F\n    exec_host = n1/0\n    substate = 91\n    Exit_status = 143",
           JobState::cancelled}}) {
        const auto jobs = pbs_text::jobs_in(formatted("Job Id: 1.s\n    job_state = {}\n", lines));
        EXPECT_EQ(jobs.at(0).job.state, state) << lines;
    }
}

TEST(PbsJson, ReadsWhatAJsonLibraryWouldRefuse) {
    const auto records = pbs_text::json_jobs_in(
        "{\"Jobs\":{\"1.s\":{\"Variable_List\":{\"A\":007,\"B\":1.2.3,\"C\":\"x\\y\x1b\"},\"L\":[1,"
        "2],"
        "\"job_state\":\"F\",}},\"Jobs\":{\"2.s\":{}}}\n{\"Jobs\":{\"3.s\":{\"N\":\"a\\n\\\"b\"}}"
        "}");
    ASSERT_TRUE(records);
    const std::vector<Record> jobs = records.value_or(std::vector<Record>{});
    ASSERT_EQ(jobs.size(), 3U);
    EXPECT_EQ(variable(jobs[0], "Variable_List.B"), "1.2.3");
    EXPECT_EQ(variable(jobs[0], "Variable_List.C"), "x\\y\x1b");
    EXPECT_EQ(variable(jobs[0], "job_state"), "F");
    EXPECT_EQ(variable(jobs[2], "N"), "a\n\"b");
}

TEST(PbsJson, TakesNoPartOfADocumentForTheWhole) {
    const std::string whole = R"({"Jobs":{"1.s":{"job_state":"F","Exit_status":10}}})";
    EXPECT_TRUE(pbs_text::json_jobs_in(whole));
    for (std::size_t size = 0; size < whole.size(); ++size)
        EXPECT_FALSE(pbs_text::json_jobs_in(whole.substr(0, size))) << size;
    EXPECT_FALSE(pbs_text::json_jobs_in(R"({"Jobs":{"1.s":{"A":"say "hi" now"}}})"));
    EXPECT_FALSE(pbs_text::json_jobs_in("{\"a\":" + std::string(100000, '[')));
}

TEST(ExitRecords, TellEndingsApart) {
    const Submission receipt{.id = 7,
                             .spec = {.time_limit = Seconds{100}, .array = IndexSet::parse("1-6")}};
    const auto jobs = recorded_jobs(
        "./1:7[1].s n1 1000 1010 exited 0\n./2:7[2].s n1 1000 1010 exited 3\n"
        "./3:7[3].s n1 1000 1010 terminated 0\n./4:7[4].s n1 1000 1105 terminated 143\n"
        "./5:7[5].s n1 1000\n./6:\n./9:7[9].s n1 1000 1010 exited 0\nstray words here too\n",
        receipt);
    std::vector<JobState> states;
    states.reserve(jobs.size());
    for (const JobView& view : jobs) states.push_back(view.job.state);
    EXPECT_THAT(states,
                testing::ElementsAre(JobState::completed, JobState::failed, JobState::cancelled,
                                     JobState::timed_out, JobState::ended));
}

TEST(LsfText, ReadsDefaultAndMaximumLimitsInColumns) {
    const ClusterView cluster = lsf_text::cluster_in(
        {.slots = "HOST_NAME STATUS MAX\nn1 ok 4\nn2 ok 4\n",
         .queues =
             "QUEUE: gpu\n  -- Mind the RUNLIMIT.\n\nDEFAULT LIMITS:\n RUNLIMIT\n 15.0 min\n\n"
             "MAXIMUM LIMITS:\n CPULIMIT      RUNLIMIT\n 20.0 min      90.0 min of n1\n\nHOSTS:  "
             "n2+1 \n"});
    const Queue& queue = cluster.queues.at(0);
    EXPECT_EQ(queue.default_time, Seconds{900});
    EXPECT_EQ(queue.max_time, Seconds{5400});
    EXPECT_THAT(queue.nodes, testing::ElementsAre("n2"));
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

// A line of squeue for a failed job, with the fields that berth asks for.
std::string squeue_line(std::string_view exit_code) {
    return formatted(
        "5|N/A|5|fit|ana|FAILED|NonZeroExitCode|main|lab|normal|1|1|1|cpu=1|N/A|N/A|N/A|1:00|1000|"
        "1001|1002|n1|{}|/w|job.sh|/w/out|/w/out|(null)|0|(null)|\n",
        exit_code);
}

TEST(SlurmText, ReadsExitCodesFromBeforeAndSince2302) {
    for (const auto& [text, code, signal] :
         {std::tuple("1:0", 1, 0), {"0:9", 0, 9}, {"0:125", 0, 0}, {"256", 1, 0}, {"9", 0, 9}}) {
        const auto jobs = slurm_text::queued_jobs(squeue_line(text), "|");
        const ExitStatus status = jobs.at(0).job.outcome.value_or(Outcome{}).status;
        EXPECT_EQ(std::pair(status.code, status.signal), std::pair(code, signal)) << text;
    }
}

TEST(SlurmText, RefusesAListingThatIsCutShortOrIsNone) {
    EXPECT_THROW(slurm_text::queued_jobs(squeue_line("0:0").substr(0, 40), "|"), Failure);
    EXPECT_THROW(slurm_text::queued_jobs("Down for maintenance\n", "|"), Failure);
    EXPECT_TRUE(slurm_text::queued_jobs("\n", "|").empty());
}

TEST(SlurmText, CountsGpusThatHaveNoModel) {
    for (const char* gres : {"gpu:(null):8(IDX:0-7)",
                             "gpu:(null):8(IDX:0,2-8),shard:(null):0(0/8,0/8)", "gpu:8(S:0-1)"}) {
        EXPECT_EQ(slurm_text::gpus_in_gres(gres).count, 8) << gres;
        EXPECT_EQ(slurm_text::gpus_in_gres(gres).model, "") << gres;
    }
    EXPECT_EQ(slurm_text::gpus_in_gres("gpu:(null):0(IDX:N/A)").count, 0);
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
