// From #PBS lines and the options of qsub and qalter to a request or a change, or to PBS's refusal.

#include "base/format.h"
#include "dialects/fixtures.h"
#include "dialects/pbs/pbs.h"

namespace berth::dialect_tests {
namespace {

TEST(PbsRequest, WalltimesCountSecondsFromTheRight) {
    const Cases cases{
        {"#PBS -l walltime=90", "time=90"},
        {"#PBS -l walltime=10:00", "time=600"},
        {"#PBS -l walltime=48:00:00", "time=172800"},
        {"#PBS -l walltime=36:0:0", "time=129600"},
        {"#PBS -l walltime=100:90:00", "time=365400"},
        {"#PBS -N no-limit", "!time"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, AmountsInSelectAreForEachChunk) {
    const Cases cases{
        {"#PBS -N nothing-asked", "chunks=1; cpus=1; gpus=0"},
        {"#PBS -l select=2:ncpus=8:ngpus=1:mem=4gb",
         "chunks=2; cpus=16; gpus=2; memory=8192; spread=free"},
        {"#PBS -l select=3", "chunks=3; cpus=3; spread=free"},
        {"#PBS -l select=ncpus=2", "chunks=1; cpus=2"},
        {"#PBS -l select=1:ncpus=2:mem=512mb+2:ncpus=4:mem=1gb", "chunks=3; cpus=10; memory=2560"},
        {"#PBS -l select=2:ncpus=4:mpiprocs=2", "cpus=8; tasks=4"},
        {"#PBS -l select=1:ncpus=0", "chunks=1; cpus=0"},
        {"#PBS -l select=1:mem=2G", "memory=2048"},
        {"#PBS -l select=1:mem=1048576000", "memory=1000"},
        {"#PBS -l select=1:host=pbs2", "required=pbs2"},
        {"#PBS -l select=1:bigmem=True", "features=bigmem"},
        {"#PBS -l select=2 -l place=excl:scatter", "nodes=2; spread=scatter; exclusive=yes"},
        {"#PBS -l select=2 -l place=pack", "nodes=1; cpus=2"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, AmountsOutsideSelectAreForTheWholeJob) {
    const Cases cases{
        {"#PBS -l nodes=2:ppn=4,mem=8gb", "nodes=2; cpus=8; tasks=8; memory=8192; spread=scatter"},
        {"#PBS -l ncpus=4,mem=4gb", "chunks=1; cpus=4; memory=4096"},
        {"#PBS -l ngpus=1", "chunks=1; cpus=1; gpus=1"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, LimitsReserveNothing) {
    const Cases cases{
        {"#PBS -l cput=100", "cpu_time=100; ulimit_t=100; !time"},
        {"#PBS -l pcput=01:00", "cpu_time=0; ulimit_t=60"},
        {"#PBS -l vmem=2gb", "virtual_memory=2048; memory=0"},
        {"#PBS -l pvmem=1mb,file=2kb", "ulimit_v=1048576; ulimit_f=2048"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, AttributesStageFilesAndChooseAFolderAndAGroup) {
    const Cases cases{
        {"#PBS -W stagein=a@store:/data/a,b@store:b", "transfers=a < store:/data/a, b < store:b"},
        {"#PBS -W stageout=r@store:/data/r,sandbox=PRIVATE",
         "transfers=r > store:/data/r; sandbox=yes"},
        {"#PBS -W group_list=lab@server", "group=lab"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, ArraysAreOneRange) {
    const Cases cases{
        {"#PBS -J 1-4%2", "array=1-4; array_limit=2"},
        {"#PBS -J 2-4:2", "array=2-4:2; array_limit=0"},
        {"#PBS -J 1-6 -W max_run_subjobs=2", "array=1-6; array_limit=2"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, DependenciesMustAllHold) {
    const Cases cases{
        {"#PBS -W depend=afterok:65.pbs1", "dependency=succeeded:65"},
        {"#PBS -W depend=afternotok:65", "dependency=failed:65"},
        {"#PBS -W depend=after:1", "dependency=started:1"},
        {"#PBS -W depend=afterok:4[].pbs1", "dependency=succeeded:4"},
        {"#PBS -W depend=afterany:1:2", "dependency=(ended:1 and ended:2)"},
        {"#PBS -W depend=afterok:1,afterany:2", "dependency=(succeeded:1 and ended:2)"},
        {"#PBS -W depend=on:1", "dependency=appointed at least 1"},
        {"#PBS -W depend=beforeok:66", "dependency=; precedes=succeeded:66"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsRequest, OtherOptionsFillTheirOwnFields) {
    const Cases cases{
        {"#PBS", "name=job.sh; folder=/home/alice; umask=077; login=yes; joined=no; hold=no"},
        {"#PBS", "on_cancel=SIGTERM; on_time_limit=SIGTERM; grace=10"},
        {"#PBS -N 1abc -q short@pbs1 -A acct1 -h",
         "name=1abc; queue=short; account=acct1; hold=yes"},
        {"#PBS -r n", "requeue=no"},
        {"#PBS -m abe -M a@example.org", "mail=begin,end,failure; mail_to=a@example.org"},
        {"#PBS -m n", "mail="},
        {"#PBS -W umask=022", "umask=022"},
        {"#PBS -S /bin/dash", "shell=/bin/dash"},
        {"#PBS -joe -Nbirch", "joined=yes; name=birch"},
        {"#PBS -a 01301319", "begin=2027-01-30T13:19:00"},
        {"#PBS -a 202702010900.30", "begin=2027-02-01T09:00:30"},
        {"#PBS -a 1100", "begin=2027-01-31T11:00:00"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsDirectives, EndAtTheFirstCommand) {
    const Cases cases{
        {"#PBS -N first\n#PBS -N second", "name=second"},
        {"#PBS -l walltime=100\n#PBS -l walltime=200", "time=100"},
        {"  #PBS -A indented", "account=indented"},
        {"##PBS -q short\n# PBS -q short", "queue="},
        {"echo hi\n#PBS -P late", "account="},
        {": a comment\n#PBS -N a", "name=a"},
        {"#PBS -l select=1:ncpus=10:\\\nngpus=2", "cpus=10; gpus=2"},
        {"#PBS -o v.$PBS_JOBID", "output=v.$PBS_JOBID"},
    };
    expect_requests(Dialect::pbs, cases);
}

TEST(PbsDirectives, LoseToTheCommandLineResourceByResource) {
    const Draft draft =
        draft_of(Dialect::pbs, "#PBS -N first -l walltime=100,ncpus=4", "-N cli -l walltime=300");
    expect_values(facts_of(draft.spec), "name=cli; time=300; cpus=4");
}

TEST(PbsDirectives, MayHaveAnotherPrefix) {
    constexpr std::string_view kLines = "#PBS -N usual\n#OWN -N own";
    EXPECT_EQ(draft_of(Dialect::pbs, kLines, "-C #OWN").spec.name, "own");
    EXPECT_EQ(draft_of(Dialect::pbs, kLines, "", {{"PBS_DPREFIX", "#OWN"}}).spec.name, "own");
}

TEST(PbsRequest, PassesOnlyTheVariablesThatItNames) {
    const Cases cases{
        {"", "!A; !FOO; PBS_O_HOME=/home/alice; PBS_O_LANG=C.UTF-8"},
        {"-V", "A=1; FOO=a b,c"},
        {"-v A,B=2,C=\"x,y\"", "A=1; B=2; C=x,y; !FOO"},
        {"-v 'A=a b'", "A=a b"},
    };
    const Environment submitters{
        {"A", "1"}, {"FOO", "a b,c"}, {"HOME", "/home/alice"}, {"LANG", "C.UTF-8"}};
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        expect_values(draft_of(Dialect::pbs, "", options, submitters).payload.environment,
                      expected);
    }
}

// PBS goes on with its usage.
TEST(PbsRefusals, OfOptionsStartWithPbssWords) {
    const RefusalCases cases{
        {"-l walltime=abc", "qsub: Illegal attribute or resource value Resource_List.walltime\n",
         166},
        {"-l select=1:mem=1xb", "qsub: Illegal attribute or resource value select.mem\n", 166},
        {"-l select=1:ncpus=x", "qsub: Illegal attribute or resource value select.ncpus\n", 166},
        {"-l select=0:ncpus=1", "qsub: Illegal attribute or resource value\n", 166},
        {"-l select=1 -l place=bogus",
         "qsub: Illegal attribute or resource value Resource_List.place\n", 166},
        {"-l select=1 -l mem=1gb",
         "qsub: \"-lresource=\" cannot be used with \"select\" or \"place\", resource is: mem\n",
         5},
        {"-l select=1:ncpus=2 -l ngpus=1",
         "qsub: \"-lresource=\" cannot be used with \"select\" or \"place\", resource is: ngpus\n",
         5},
        {"-N a/b", "qsub: illegal -N value\n", 2},
        {"-j x", "qsub: illegal -j value\n", 2},
        {"-a 99", "qsub: illegal -a value\n", 2},
        {"-J 5-1", "qsub: illegal -J value\n", 2},
        {"-J 1,3,5", "qsub: illegal -J value\n", 2},
        {"-W depend=bogus:1", "qsub: illegal -W value\n", 2},
        {"-W depend=afterok:", "qsub: illegal -W value\n", 2},
        {"-Z", "qsub: invalid option -- 'Z'\n", 2},
    };
    for (const RefusalCase& row : cases) {
        SCOPED_TRACE(row.given);
        const Error error = error_from([&] { draft_of(Dialect::pbs, "", row.given); });
        const Refusal refusal = pbs::refusal("qsub", error);
        EXPECT_EQ(refusal.text, row.text);
        EXPECT_EQ(refusal.exit_code, row.exit_code);
    }
}

TEST(PbsRefusals, OfTheClusterExitWithPbssErrorNumber) {
    struct Row {
        std::string_view command;
        Code code;
        std::string_view text;
        int exit_code;
    };
    const std::initializer_list<Row> rows{
        {"qsub", Code::unknown_queue, "qsub: Unknown queue\n", 170},
        {"qsub", Code::over_time_limit, "qsub: Job violates queue and/or server resource limits\n",
         188},
        {"qsub", Code::unreadable_script, "qsub: script file:: No such file or directory\n", 1},
        {"qstat", Code::no_such_job, "qstat: Unknown Job Id 69.pbs1\n", 153},
        {"qdel", Code::no_such_job, "qdel: Unknown Job Id 69.pbs1\n", 153},
        {"qstat", Code::job_finished,
         "qstat: 69.pbs1 Job has finished, use -x or -H to obtain historical job information\n",
         35},
        {"qdel", Code::job_finished, "qdel: Job has finished 69.pbs1\n", 35},
        {"qsig", Code::wrong_state, "qsig: Request invalid for state of job 69.pbs1\n", 168},
        {"qrerun", Code::denied, "qrerun: Unauthorized Request  69.pbs1\n", 159},
    };
    for (const auto& [command, code, text, exit_code] : rows) {
        const Refusal refusal =
            pbs::refusal(command, pbs::about({.code = code}, {.id = 69}, "pbs1"));
        EXPECT_EQ(refusal.text, text);
        EXPECT_EQ(refusal.exit_code, exit_code) << text;
    }

    EXPECT_EQ(pbs::refusal("qdel", pbs::malformed_id("abc")).text,
              "qdel: illegally formed job identifier: abc\n");
    EXPECT_EQ(pbs::launcher_refusal("pbsdsh", {.code = Code::wrong_state}).text,
              "pbsdsh: not executing under PBS\n");
}

TEST(PbsReplies, GiveAnExitStatusForEachEnding) {
    struct Row {
        JobState state;
        Cause cause;
        ExitStatus status;
        int exit_status;
        int of_blocking_qsub;
    };
    const std::initializer_list<Row> rows{
        {JobState::completed, Cause::exited, {}, 0, 0},
        {JobState::failed, Cause::exited, {.code = 7}, 7, 7},
        {JobState::cancelled, Cause::cancelled, {.signal = 15}, 271, 15},
        {JobState::cancelled, Cause::cancelled, {}, 271, 15},
        {JobState::cancelled, Cause::cancelled, {.signal = 9}, 271, 15},
        {JobState::timed_out, Cause::time_limit, {.signal = 15}, -29, 227},
    };
    for (const Row& row : rows) {
        const JobView job = finished_job(1, {}, row.state, row.cause, row.status);
        EXPECT_EQ(pbs::exit_status(job), row.exit_status);
        EXPECT_EQ(pbs::wait_status(job), row.of_blocking_qsub);
    }
}

TEST(Qalter, ChangesOnlyWhatItNames) {
    const Cases cases{
        {"-N renamed", "name=renamed; !time; !cpus; !output"},
        {"-l walltime=1200", "time=1200; !name; !cpus"},
        {"-l select=1:ncpus=3", "cpus=3; chunks=1; !time"},
        {"-W depend=afterok:7", "dependency=succeeded:7"},
        {"-o new.out", "output=/home/alice/work/new.out"},
    };
    const JobView job =
        held_job(69, draft_of(Dialect::pbs, "#PBS -l walltime=600 -l select=1:ncpus=2").spec);
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        const Settings settings =
            command_line_of(pbs::kQalter, options).settings.as_given_to(pbs::kQsub);
        expect_values(facts_of(pbs::job_change(settings, job, alice())), expected);
    }
}

}  // namespace
}  // namespace berth::dialect_tests
