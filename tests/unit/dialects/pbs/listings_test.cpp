// qstat, qselect and pbsnodes.

#include "dialects/fixtures.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::dialect_tests {
namespace {

JobSpec qsub_spec(std::string_view options) {
    return draft_of(Dialect::pbs, "#PBS -q workq", options).spec;
}

// A running job, a waiting one, a held one, and an array with two of its four subjobs running.
std::vector<JobView> pbs_queue() {
    const JobSpec train = qsub_spec(
        "-N train -l select=2:ncpus=4:ngpus=2:mem=2gb:mpiprocs=2 -l place=scatter "
        "-l walltime=01:00:00 -A acct1");
    const JobSpec array = qsub_spec("-J 1-4%2 -N arr");
    return {
        running_job(1, train, {on_node("pbs1", 4, 2, 2, 2048), on_node("pbs2", 4, 2, 2, 2048)}),
        pending_job(
            2, qsub_spec("-N a_very_long_job_name_indeed -l select=1:ngpus=1 -l walltime=600")),
        held_job(3, qsub_spec("-q short -N heldjob -l walltime=1:00:00")),
        as_tasks(running_job(5, array, {on_node("pbs1", 1, 1)}), 4, "1"),
        as_tasks(running_job(6, array, {on_node("pbs1", 1, 1)}), 4, "2"),
        as_tasks(pending_job(4, array, Wait::array_limit), 4, "3-4"),
    };
}

std::string qstat(std::string_view options, const std::vector<JobView>& jobs) {
    const Settings settings = command_line_of(pbs::kQstat, options).settings;
    const Viewpoint from = listing_at(alice().now, "pbs1");
    std::string lines;
    for (const pbs::Row& row : pbs::rows_of(jobs, pbs::qstat_choice(settings), "pbs1"))
        lines += pbs::qstat_line(row, settings, from);
    return lines.empty() ? "" : pbs::qstat_header(settings, from) + lines;
}

// The attributes that `qstat -ft` prints for that job.
Environment attributes_of(std::string_view id) {
    const std::vector<JobView> jobs = pbs_queue();
    const Settings settings = command_line_of(pbs::kQstat, "-ft").settings;
    Environment attributes;
    for (const pbs::Row& row : pbs::rows_of(jobs, pbs::qstat_choice(settings), "pbs1")) {
        if (row.id != id) continue;
        const pbs::Block block = pbs::job_block(row, listing_at(alice().now, "pbs1"));
        for (const std::string& line : items(pbs::blocks_text({block}, "Job Id", settings), "\n")) {
            const Cut pair = cut(line, '=');
            attributes.emplace(trim(pair.before), trim(pair.after));
        }
    }
    return attributes;
}

TEST(Qstat, ListsJobsArraysAndSubjobs) {
    const std::string header =
        "Job id            Name             User              Time Use S Queue\n"
        "----------------  ---------------- ----------------  -------- - -----\n";
    const std::string jobs =
        "1.pbs1            train            alice             00:00:00 R workq           \n"
        "2.pbs1            a_very_long_job* alice                    0 Q workq           \n"
        "3.pbs1            heldjob          alice                    0 H short           \n";
    const std::string array =
        "4[].pbs1          arr              alice                    0 B workq           \n";
    const std::string subjobs =
        "4[1].pbs1         arr              alice             00:00:00 R workq           \n"
        "4[2].pbs1         arr              alice             00:00:00 R workq           \n"
        "4[3].pbs1         arr              alice                    0 Q workq           \n"
        "4[4].pbs1         arr              alice                    0 Q workq           \n";
    EXPECT_EQ(qstat("", pbs_queue()), header + jobs + array);
    EXPECT_EQ(qstat("-t", pbs_queue()), header + jobs + array + subjobs);
    EXPECT_EQ(qstat("-J", pbs_queue()), header + array);
    EXPECT_EQ(qstat("-Jt", pbs_queue()), header + subjobs);
    EXPECT_EQ(qstat("", {}), "");
}

TEST(Qstat, HasASecondLayoutWithTheRequests) {
    EXPECT_EQ(qstat("-i", pbs_queue()),
              "\npbs1: \n"
              "                                                            Req'd  Req'd   Elap\n"
              "Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time\n"
              "--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----\n"
              "2.pbs1          alice    workq    a_very_lo*    --    1   1    --  00:10 Q   -- \n"
              "3.pbs1          alice    short    heldjob       --    1   1    --  01:00 H   -- \n");
    EXPECT_TRUE(qstat("-n", {pbs_queue().at(0)})
                    .ends_with("   2   8    4gb 01:00 R 00:00\n   pbs1/0*4+pbs2/0*4\n"));
}

TEST(Qstat, ShowsAFinishedJobOnlyWithItsHistory) {
    const JobView done =
        finished_job(1, qsub_spec("-N train"), JobState::cancelled, Cause::cancelled, {});
    EXPECT_EQ(qstat("", {done}), "");
    EXPECT_TRUE(qstat("-x", {done})
                    .ends_with("1.pbs1            train            alice             00:00:00 F "
                               "workq           \n"));
}

TEST(Qstat, GivesEveryAttributeInFull) {
    const Cases cases{
        {"1.pbs1",
         "Job_Name=train; Job_Owner=alice@login; resources_used.cput=00:00:00;"
         "resources_used.mem=0kb; resources_used.walltime=00:00:00; job_state=R; queue=workq;"
         "server=pbs1; Account_Name=acct1; ctime=Sat Jan 30 12:00:00 2027;"
         "Error_Path=login:/home/alice/work/train.e1; Output_Path=login:/home/alice/work/train.o1;"
         "exec_host=pbs1/0*4+pbs2/0*4; Hold_Types=n; Join_Path=n; Priority=0; Rerunable=True;"
         "Resource_List.mem=4gb; Resource_List.ncpus=8; Resource_List.ngpus=4;"
         "Resource_List.nodect=2; Resource_List.place=scatter; Resource_List.walltime=01:00:00;"
         "Resource_List.select=2:ncpus=4:ngpus=2:mem=2gb:mpiprocs=2; run_count=1"},
        {"2.pbs1",
         "job_state=Q; Resource_List.ngpus=1; Resource_List.place=free; !exec_host; !stime;"
         "Resource_List.walltime=00:10:00; project=_pbs_project_default; !Account_Name"},
        {"3.pbs1", "job_state=H; queue=short; Hold_Types=u"},
        {"4[].pbs1",
         "job_state=B; array=True; array_state_count=Queued:2 Running:2 Exiting:0 Expired:0;"
         "array_indices_submitted=1-4; array_indices_remaining=3-4"},
        {"4[1].pbs1",
         "job_state=R; Output_Path=login:/home/alice/work/arr.o4.1; exec_vnode=(pbs1:ncpus=1);"
         "array_id=4[].pbs1; array_index=1"},
    };
    for (const auto& [id, expected] : cases) {
        SCOPED_TRACE(id);
        expect_values(attributes_of(id), expected);
    }
}

TEST(Qstat, HoldsAJobThatWaitsForAnother) {
    EXPECT_EQ(pbs::state_of(pending_job(1, {}, Wait::dependency)), 'H');
    EXPECT_EQ(pbs::state_of(pending_job(1, {}, Wait::start_time)), 'W');
}

TEST(Qselect, PrintsAnIdOnEachLine) {
    const Cases cases{
        {"", "1.pbs1\n2.pbs1\n3.pbs1\n4[].pbs1\n"},
        {"-s R", "1.pbs1\n"},
        {"-T -J", "4[1].pbs1\n4[2].pbs1\n4[3].pbs1\n4[4].pbs1\n"},
    };
    for (const auto& [options, expected] : cases) {
        const Settings settings = command_line_of(pbs::kQselect, options).settings;
        EXPECT_EQ(pbs::qselect_listing(pbs_queue(), settings, "pbs1", {}), expected) << options;
    }
}

TEST(Pbsnodes, SumsUpWhatIsFree) {
    std::vector nodes{idle_node("pbs1", 16, 2, 32768, {}), idle_node("pbs2", 16, 2, 32768, {})};
    nodes[0].used_cpus = 6;
    nodes[1].used_cpus = 4;
    for (NodeView& view : nodes) {
        view.used_memory = 2048;
        for (const Gpu& gpu : view.node.hardware.gpus)
            view.holders.push_back({.uuid = gpu.uuid, .job = {.id = 1}});
    }

    const Settings settings = command_line_of(pbs::kPbsnodes, "-aSj").settings;
    const pbs::Blocks blocks =
        pbs::node_blocks({&nodes.front(), &nodes.back()}, pbs_queue(), settings, "pbs1");
    // clang-format off
    EXPECT_EQ(pbs::nodes_listing(blocks, settings),
        "                                                        mem       ncpus   nmics   ngpus\n"
        "vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   jobs\n"
        "--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- -------\n"
        "pbs1            free                 3     3      0    30gb/32gb   10/16     0/0     0/2 1,4[1],4[2]\n"
        "pbs2            free                 1     1      0    30gb/32gb   12/16     0/0     0/2 1\n");
    // clang-format on
}

}  // namespace
}  // namespace berth::dialect_tests
