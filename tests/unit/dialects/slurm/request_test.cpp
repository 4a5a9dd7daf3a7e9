// From #SBATCH lines, variables and sbatch's options to a request, or to Slurm's refusal.

#include "base/format.h"
#include "dialects/fixtures.h"
#include "dialects/slurm/slurm.h"

namespace berth::dialect_tests {
namespace {

TEST(SlurmRequest, TimeLimitsAreRoundedUpToAMinute) {
    const Cases cases{
        {"#SBATCH --time=420", "time=25200"},     {"#SBATCH --time=90:00", "time=5400"},
        {"#SBATCH --time=0:1", "time=60"},        {"#SBATCH --time=1:30", "time=120"},
        {"#SBATCH --time=12:20", "time=780"},     {"#SBATCH --time=1-2", "time=93600"},
        {"#SBATCH --time=1-", "time=86400"},      {"#SBATCH --time=1-2:3", "time=93780"},
        {"#SBATCH --time=1-2:3:4", "time=93840"}, {"#SBATCH --time=25:00:00", "time=90000"},
        {"#SBATCH --time=0:90:90", "time=5520"},  {"#SBATCH -t5", "time=300"},
        {"#SBATCH --time=0", "time=0"},           {"#SBATCH --time=0-0", "time=0"},
        {"#SBATCH --time=00:00:00", "time=0"},    {"#SBATCH --time=-1", "time=0"},
        {"#SBATCH --time=infinite", "time=0"},    {"#SBATCH --time=UNLIMITED", "time=0"},
        {"#SBATCH --job-name=no-limit", "!time"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, MemoryIsInMebibytesUnlessItHasAUnit) {
    const Cases cases{
        {"#SBATCH --mem=32G", "memory=32768"},
        {"#SBATCH --mem=32g", "memory=32768"},
        {"#SBATCH --mem=32GB", "memory=32768"},
        {"#SBATCH --mem=32gb", "memory=32768"},
        {"#SBATCH --mem=100", "memory=100"},
        {"#SBATCH --mem=100MB", "memory=100"},
        {"#SBATCH --mem=1T", "memory=1048576"},
        {"#SBATCH --mem=1K", "memory=1"},
        {"#SBATCH --mem=1500K", "memory=2"},
        {"#SBATCH --mem=0", "memory=all"},
        {"#SBATCH -N2 --mem=8G", "memory=16384"},
        {"#SBATCH --mem-per-cpu=2750M -c 2", "memory=5500"},
        {"#SBATCH --gpus=1 --mem-per-gpu=1G", "memory=1024"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, NodesTasksAndCpusFollowFromEachOther) {
    const Cases cases{
        {"#SBATCH -J nothing-asked", "tasks=1; cpus=1; gpus=0"},
        {"#SBATCH -N 2 -n 12 -c 3", "nodes=2; tasks=12; cpus=36"},
        {"#SBATCH -N3 -n9 -c2", "nodes=3; tasks=9; cpus=18"},
        {"#SBATCH -N2 --ntasks-per-node=7", "nodes=2; tasks=14; cpus=14"},
        {"#SBATCH --nodes=4 --tasks-per-node=5", "nodes=4; tasks=20; cpus=20"},
        {"#SBATCH -N2 --ntasks-per-node=2 -c4", "nodes=2; tasks=4; cpus=16"},
        {"#SBATCH -N2 -n1", "nodes=1; tasks=1"},
        {"#SBATCH -N 2 --exclusive", "nodes=2; exclusive=yes"},
        {"#SBATCH -w n[1-2] -x n3", "nodes=2; required=n1,n2; excluded=n3"},
        {"#SBATCH --constraint=\"ampere|hopper\"", "features=ampere|hopper"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, GpusCountForANodeATaskOrTheJob) {
    const Cases cases{
        {"#SBATCH --gres=gpu", "gpus=1"},
        {"#SBATCH --gres=gpu:0", "gpus=0"},
        {"#SBATCH --gres=none", "gpus=0"},
        {"#SBATCH --gres        gpu:2", "gpus=2; gpu_model="},
        {"#SBATCH --nodes=3 --ntasks-per-node=4 --gres=gpu:a100:4", "gpus=12; gpu_model=a100"},
        {"#SBATCH --nodes=2 --gpus=6 --ntasks-per-node=3", "nodes=2; tasks=6; gpus=6"},
        {"#SBATCH -N 2 --gpus-per-node=h100:3", "gpus=6; gpu_model=h100"},
        {"#SBATCH -n 6 --gpus-per-task 1 -c 10", "tasks=6; cpus=60; gpus=6"},
        {"#SBATCH --gpus=1 --cpus-per-gpu=2", "gpus=1; cpus=2"},
        {"#SBATCH --gres=gpu:2\n#SBATCH --gres=gpu:1", "gpus=1"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, ArraysAreListsOfRanges) {
    const Cases cases{
        {"#SBATCH --array=0-17%4", "array=0-17; array_limit=4"},
        {"#SBATCH -a 3-7:2%2", "array=3-7:2; array_limit=2"},
        {"#SBATCH --array=[3-8]", "array=3-8; array_limit=0"},
    };
    expect_requests(Dialect::slurm, cases);
    EXPECT_EQ(draft_of(Dialect::slurm, "#SBATCH -a 2,5,10-22:4").spec.array.list(),
              (std::vector{2, 5, 10, 14, 18, 22}));
}

TEST(SlurmRequest, DependenciesAreJoinedByCommasOrQuestionMarks) {
    const Cases cases{
        {"#SBATCH -d afterok:140", "dependency=succeeded:140"},
        {"#SBATCH -d afternotok:1", "dependency=failed:1"},
        {"#SBATCH -d afterany:1:2", "dependency=(ended:1 and ended:2)"},
        {"#SBATCH -d after:1+30", "dependency=started:1 +1800s"},
        {"#SBATCH -d aftercorr:1", "dependency=succeeded:1 pairwise"},
        {"#SBATCH -d afterok:1_3", "dependency=succeeded:1_3"},
        {"#SBATCH -d afterok:1,afterany:2", "dependency=(succeeded:1 and ended:2)"},
        {"#SBATCH -d afterok:1?afterany:2", "dependency=(succeeded:1 or ended:2)"},
        {"#SBATCH --dependency=singleton", "dependency=singleton"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, SignalsReachStepsUnlessMarkedForTheScript) {
    const Cases cases{
        {"#SBATCH -J plain", "on_cancel=SIGTERM; on_time_limit=SIGTERM; grace=30; !warning"},
        {"#SBATCH --signal=USR1@60", "warning=SIGUSR1 to steps 60s before"},
        {"#SBATCH --signal=B:USR1@150", "warning=SIGUSR1 to script 150s before"},
        {"#SBATCH --signal=10", "warning=SIGUSR1 to steps 60s before"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, MailTypesAddUp) {
    const Cases cases{
        {"#SBATCH --mail-type=begin\n#SBATCH --mail-type=end", "mail=begin,end; mail_to="},
        {"#SBATCH --mail-type=ALL", "mail=begin,end,failure,requeue; mail_each_task=no"},
        {"#SBATCH --mail-type=FAIL,ARRAY_TASKS", "mail=failure; mail_each_task=yes"},
        {"#SBATCH --mail-type=NONE --mail-user=a@example.org", "mail=; mail_to=a@example.org"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, OtherOptionsFillTheirOwnFields) {
    const Cases cases{
        {"#SBATCH", "name=job.sh; folder=/home/alice/work; joined=yes; append=no; hold=no"},
        {"#SBATCH -J plover -p short -A geo-22", "name=plover; queue=short; account=geo-22"},
        {"#SBATCH --part=long --job=avocet --accou=bio9", "name=avocet; queue=long; account=bio9"},
        {"#SBATCH --cpus-per-t=3 --ntasks-per-n=2 --out=x", "cpus=6; output=x"},
        {"#SBATCH --qos=low --requeue -H", "qos=low; requeue=yes; hold=yes"},
        {"#SBATCH --no-requeue", "requeue=no"},
        {"#SBATCH --comment=\"second pass, wider grid\"", "comment=second pass, wider grid"},
        {"#SBATCH -o a.out -e a.err", "output=a.out; error=a.err; joined=no"},
        {"#SBATCH --open-mode=append", "append=yes"},
        {"#SBATCH --chdir=run", "folder=/home/alice/work/run"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmDirectives, AreCutIntoWordsAsSlurmCutsThem) {
    const Cases cases{
        {"#SBATCH --time 5 --job-name a", "time=300; name=a"},
        {"#SBATCH\t-c\t7", "cpus=7"},
        {"#SBATCH-J a", "name=a"},
        {"#SBATCH -J a # note -t 5", "name=a; !time"},
        {"#SBATCH -J a#b", "name=a"},
        {"#SBATCH -J a\\#b", "name=a#b"},
        {"#SBATCH -J \"a # b\"", "name=a # b"},
        {"#SBATCH -J 'a b'", "name=a b"},
        {"#SBATCH --job-name=a\"b c\"d", "name=ab cd"},
        {"#SBATCH -J=x", "name==x"},
        {"#SBATCH -J $HOME -o ~/x", "name=$HOME; output=~/x"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmDirectives, CountOnlyAtTheMarginAndAboveTheFirstCommand) {
    const Cases cases{
        {"  #SBATCH -J skipped\n#SBATCH -t 5", "name=job.sh; time=300"},
        {"# SBATCH -J skipped\n#SBATCH -t 5", "name=job.sh; time=300"},
        {"##SBATCH -J skipped\n#SBATCH -t 5", "name=job.sh; time=300"},
        {"#sbatch -J skipped\n#SBATCH -t 5", "name=job.sh; time=300"},
        {"\n# a comment\n#SBATCH -J a", "name=a"},
        {"echo\n#SBATCH -J skipped", "name=job.sh"},
        {"#SBATCH -J first\n#SBATCH -J second", "name=second"},
        {"#SLURM -J a", "name=a"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmDirectives, LoseToThoseOfPbsAndLsf) {
    const Cases cases{
        {"#SBATCH -J a\n#PBS -N b", "name=b"},
        {"#SBATCH -t 5\n#PBS -l walltime=1:00:00", "time=3600"},
        {"#PBS -l nodes=1:ppn=4:gpus=1", "nodes=1; cpus=4; gpus=1"},
        {"#BSUB -J a -W 30", "name=a; time=1800"},
        {"#SBATCH --ignore-pbs -J a\n#PBS -N b\n#BSUB -n 40", "name=a; cpus=1"},
    };
    expect_requests(Dialect::slurm, cases);
}

TEST(SlurmRequest, TheCommandLineBeatsVariablesWhichBeatDirectives) {
    const auto name_with = [](std::string_view options, const Environment& environment) {
        return draft_of(Dialect::slurm, "#SBATCH -J directive", options, environment).spec.name;
    };
    EXPECT_EQ(name_with("", {{"SLURM_JOB_NAME", "unread"}}), "directive");
    EXPECT_EQ(name_with("", {{"SBATCH_JOB_NAME", "variable"}}), "variable");
    EXPECT_EQ(name_with("-J option", {{"SBATCH_JOB_NAME", "variable"}}), "option");
}

TEST(SlurmRequest, ExportChoosesTheVariables) {
    const Cases cases{
        {"", "FOO=1; !CUDA_VISIBLE_DEVICES; !SLURM_EXPORT_ENV"},
        {"--export=NONE", "!FOO; SLURM_EXPORT_ENV=NONE; SLURM_GET_USER_ENV=1"},
        {"--export=BAR=2", "!FOO; BAR=2; SLURM_GET_USER_ENV=1"},
        {"--export=ALL,BAR=2", "FOO=1; BAR=2; !SLURM_GET_USER_ENV"},
    };
    const Environment submitters{{"FOO", "1"}, {"CUDA_VISIBLE_DEVICES", "3"}};
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        expect_values(draft_of(Dialect::slurm, "", options, submitters).payload.environment,
                      expected);
    }
}

TEST(SlurmRefusals, OfDirectivesAreInSlurmsWords) {
    constexpr std::string_view kBadTime = "sbatch: error: Invalid --time specification\n";
    constexpr std::string_view kBadMemory = "sbatch: error: Invalid --mem specification\n";
    constexpr std::string_view kTwoMemories =
        "sbatch: fatal: --mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.\n";
    const RefusalCases cases{
        {"--time=1.5", kBadTime, 255},
        {"--time=1h", kBadTime, 255},
        {"--time=:30", kBadTime, 255},
        {"--time=1:2:3:4", kBadTime, 255},
        {"-t=5", kBadTime, 255},
        {"-t soon -t 5", kBadTime, 255},
        {"--mem=-1", kBadMemory, 255},
        {"--mem=", kBadMemory, 255},
        {"--mem=20G --mem-per-cpu=2G", kTwoMemories, 1},
        {"--gpus=1 --mem-per-gpu=2G --mem=20G", kTwoMemories, 1},
        {"-n 0", "sbatch: error: Invalid numeric value \"0\" for --ntasks.\n", 1},
        {"-n x", "sbatch: error: Invalid numeric value \"x\" for --ntasks.\n", 1},
        {"-J a b", "sbatch: error: Invalid directive found in batch script: b\n", 255},
        {"-d bogus", "sbatch: error: Batch job submission failed: Job dependency problem\n", 1},
        {"-a 5-1", "sbatch: error: Batch job submission failed: Invalid job array specification\n",
         1},
        {"--bogus",
         "sbatch: unrecognized option '--bogus'\nTry \"sbatch --help\" for more information\n",
         255},
        {"-Y", "sbatch: invalid option -- 'Y'\nTry \"sbatch --help\" for more information\n", 255},
        {"--tim=5",
         "sbatch: option '--tim=5' is ambiguous; possibilities: '--time' '--time-min'\n"
         "Try \"sbatch --help\" for more information\n",
         255},
    };
    for (const RefusalCase& row : cases) {
        SCOPED_TRACE(row.given);
        const Error error =
            error_from([&] { draft_of(Dialect::slurm, formatted("#SBATCH {}", row.given)); });
        const Refusal refusal = slurm::refusal("sbatch", error);
        EXPECT_EQ(refusal.text, row.text);
        EXPECT_EQ(refusal.exit_code, row.exit_code);
    }
}

TEST(SlurmRefusals, CoverEveryPrefixThatSlurmFindsAmbiguous) {
    for (const char* option : {"--par", "--cpus", "--ntask", "--node", "--gre", "--me"}) {
        const Error error = error_from([&] { command_line_of(slurm::kSbatch, option); });
        EXPECT_EQ(error.code, Code::ambiguous_option) << option;
    }
}

TEST(SlurmRefusals, BlameOnlyTwoMemoryOptionsOnBeingExclusive) {
    const Error error = error_from([] { draft_of(Dialect::slurm, "#SBATCH --mem-per-gpu=1G"); });
    EXPECT_EQ(error.code, Code::conflict);
    EXPECT_FALSE(contains(slurm::refusal("sbatch", error).text, "mutually exclusive"));
}

TEST(SlurmRefusals, OfTheClusterAreInSlurmsWords) {
    struct Row {
        Code code;
        std::string_view first_line;
        std::string_view reason;
    };
    constexpr std::string_view kNoNodes = "Requested node configuration is not available";
    const std::initializer_list<Row> rows{
        {Code::unknown_queue, "invalid partition specified: nope",
         "Invalid partition name specified"},
        {Code::short_of_gpus, "", kNoNodes},
        {Code::short_of_cpus, "CPU count per node can not be satisfied", kNoNodes},
        {Code::short_of_memory, "Memory specification can not be satisfied", kNoNodes},
        {Code::unknown_feature, "", "Invalid feature specification"},
        {Code::unknown_host, "", "Invalid node name specified"},
        {Code::unreachable, "", "Unable to contact slurm controller (connect failure)"},
    };
    for (const auto& [code, first_line, reason] : rows) {
        std::string expected =
            formatted("sbatch: error: Batch job submission failed: {}\n", reason);
        if (!first_line.empty()) expected.insert(0, formatted("sbatch: error: {}\n", first_line));

        const Refusal refusal = slurm::refusal("sbatch", {.code = code, .subject = "nope"});
        EXPECT_EQ(refusal.text, expected);
        EXPECT_EQ(refusal.exit_code, 1) << reason;
    }
}

TEST(SlurmReplies, ATrialSaysWhenTheJobWouldStartOrWhyNot) {
    const Instant noon = alice().now;
    const Receipt receipt{.id = 97, .queue = "main", .forecast = Forecast{noon, {"n1"}}};
    EXPECT_EQ(slurm::trial_reply(receipt, draft_of(Dialect::slurm, "").spec, noon),
              "sbatch: Job 97 to start at 2027-01-30T12:00:00 using 1 processors on nodes n1 in "
              "partition main\n");
    EXPECT_EQ(slurm::trial_refusal({.code = Code::short_of_gpus}).text,
              "allocation failure: Requested node configuration is not available\n");
}

TEST(SlurmReplies, WaitExitsWithTheScriptsCodeOrWithOne) {
    const auto status_of = [](JobState state, Cause cause, ExitStatus status) {
        return slurm::wait_status(finished_job(1, {}, state, cause, status).job);
    };
    EXPECT_EQ(status_of(JobState::failed, Cause::exited, {.code = 3}), 3);
    EXPECT_EQ(status_of(JobState::failed, Cause::exited, {.signal = 9}), 1);
    EXPECT_EQ(status_of(JobState::cancelled, Cause::cancelled, {.signal = 15}), 1);
    EXPECT_EQ(slurm::wait_status(pending_job(1, {}).job), 0);
}

}  // namespace
}  // namespace berth::dialect_tests
