// From #BSUB lines and the options of bsub and bmod to a request or a change, or to LSF's refusal.

#include "dialects/fixtures.h"
#include "dialects/lsf/lsf.h"

namespace berth::dialect_tests {
namespace {

TEST(LsfRequest, RunLimitsCountMinutesFromTheRight) {
    const Cases cases{
        {"#BSUB -W 90", "time=5400"}, {"#BSUB -W 4:00", "time=14400"},
        {"#BSUB -W90", "time=5400"},  {"#BSUB -W 2880", "time=172800"},
        {"#BSUB -We 30", "!time"},
    };
    expect_requests(Dialect::lsf, cases);
}

TEST(LsfRequest, SlotsAreSpreadAsSpanSays) {
    const Cases cases{
        {"#BSUB -J nothing-asked", "cpus=1; gpus=0"},
        {"#BSUB -n 4", "cpus=4; nodes=any"},
        {"#BSUB -n 2,4", "cpus=2"},
        {"#BSUB -n 8 -R \"span[hosts=1]\"", "cpus=8; nodes=1"},
        {"#BSUB -n 4 -R \"span[ptile=2]\"", "cpus=4; nodes=2"},
        {"#BSUB -n 20 -R \"span[ptile=8]\"", "cpus=20; nodes=3"},
        {"#BSUB -n12 -R\"span[ptile=4]\"", "cpus=12; nodes=3"},
        {"#BSUB -n 8 -R span[block=4]", "cpus=8; chunks=2; nodes=any"},
        {"#BSUB -n 4 -R span[hosts=-1]", "cpus=4; nodes=any"},
        {"#BSUB -x -m \"h1 h2+2\"", "exclusive=yes; candidates=h1,h2"},
        {"#BSUB -R \"select[gpu80gb]\"", "features=gpu80gb"},
    };
    expect_requests(Dialect::lsf, cases);
}

TEST(LsfRequest, MemoryMeansWhatTheSiteSays) {
    struct Row {
        LsfHabits habits;
        std::string_view options;
        Mib total;
    };
    constexpr LsfHabits kPerSlot{.memory_per_slot = true};
    constexpr LsfHabits kPerHost{.memory_per_slot = false};
    const std::initializer_list<Row> rows{
        {kPerSlot, "-R rusage[mem=4GB]", 32768},
        {kPerHost, "-R rusage[mem=4GB]", 4096},
        {kPerHost, "-R rusage[mem=16G]", 16384},
        {kPerHost, "-R rusage[mem=100]", 100},
        {kPerHost, "-R rusage[mem=1GB/task]", 8192},
        {kPerSlot, "-R rusage[mem=1GB/host]", 1024},
        {kPerSlot, "-R rusage[mem=8GB/job]", 8192},
        {kPerHost, "-M 2048000", 2000},
        {{.memory_per_slot = false, .unit = SizeUnit::gib}, "-R rusage[mem=3]", 3072},
    };
    for (const auto& [habits, options, total] : rows) {
        Origin origin = alice();
        origin.lsf = habits;
        const Script script{.text = "#BSUB -n 8 -R span[hosts=1]\ntrue\n"};
        const Settings settings = command_line_of(lsf::kBsub, options).settings;
        EXPECT_EQ(draft_job(Dialect::lsf, script, settings, origin).spec.resources.memory(), total)
            << options;
    }
}

TEST(LsfRequest, GpusCountForAHostUnlessMarkedForATask) {
    const Cases cases{
        {"#BSUB -gpu -", "gpus=1"},
        {"#BSUB -gpu \"num=1:mode=exclusive_process\"", "gpus=1"},
        {"#BSUB -n 16 -R span[ptile=8] -gpu num=2:mode=shared:j_exclusive=yes", "gpus=4"},
        {"#BSUB -n 3 -R span[hosts=1] -gpu num=1/task", "gpus=3"},
        {"#BSUB -gpu num=2:gmodel=TeslaV100:gmem=20G", "gpus=2; gpu_model=TeslaV100"},
    };
    expect_requests(Dialect::lsf, cases);
}

TEST(LsfRequest, AnArrayIsPartOfTheName) {
    const Cases cases{
        {"#BSUB -J \"arr[1-4]%2\"", "name=arr; array=1-4; array_limit=2"},
        {"#BSUB -J e[2-4:2]", "name=e; array=2-4:2; array_limit=0"},
        {"#BSUB -J \"koi run 4\"", "name=koi run 4; array="},
    };
    expect_requests(Dialect::lsf, cases);
    EXPECT_EQ(draft_of(Dialect::lsf, "#BSUB -J a[1,3,5-7]").spec.array.list(),
              (std::vector{1, 3, 5, 6, 7}));
}

TEST(LsfRequest, DependenciesAreExpressions) {
    const Cases cases{
        {"#BSUB -w 12", "dependency=succeeded:12"},
        {"#BSUB -w 'done(12[3])'", "dependency=succeeded:12_3"},
        {"#BSUB -w 'ended(\"sweep*\")'", "dependency=ended:sweep*"},
        {"#BSUB -w 'done(arr[*])'", "dependency=succeeded:arr pairwise"},
        {"#BSUB -w 'exit(12, 3)'", "dependency=failed:12 with 3..3"},
        {"#BSUB -w 'exit(12, > 3)'", "dependency=failed:12 with 4..255"},
        {"#BSUB -w 'numdone(12, >= 3)'", "dependency=succeeded:12 at least 3"},
        {"#BSUB -w 'numended(12, *)'", "dependency=ended:12"},
        {"#BSUB -w 'done(1) && (exit(2) || !started(3))'",
         "dependency=(succeeded:1 and (failed:2 or not started:3))"},
    };
    expect_requests(Dialect::lsf, cases);
}

TEST(LsfRequest, OtherOptionsFillTheirOwnFields) {
    const Cases cases{
        {"#BSUB -H", "hold=yes; folder=/home/alice/work; umask=022; login=no"},
        {"#BSUB -H", "on_cancel=SIGINT,SIGTERM; on_time_limit=SIGUSR2; grace=10"},
        {"#BSUB -q \"q1 q2\" -P proj1 -Jd note", "queue=q1,q2; account=proj1; comment=note"},
        {"#BSUB -rn -U slot", "requeue=no; reservation=slot"},
        {"#BSUB -B -N -u a@example.org", "mail=begin,end; mail_to=a@example.org"},
        {"#BSUB -o a.out", "output=a.out; joined=yes; append=yes"},
        {"#BSUB -oo a.out -eo a.err -i in.txt", "error=a.err; input=in.txt; joined=no; append=no"},
        {"#BSUB -cwd sub", "folder=/home/alice/work/sub"},
        {"#BSUB -L /bin/bash", "login=yes; shell=/bin/bash"},
        {"#BSUB -b 13:00", "begin=2027-01-30T13:00:00"},
        {"#BSUB -b 1:31:12:00", "begin=2027-01-31T12:00:00"},
    };
    expect_requests(Dialect::lsf, cases);
    EXPECT_EQ(draft_of(Dialect::lsf, "", "", {{"LSB_DEFAULTQUEUE", "short"}}).spec.queue, "short");
}

TEST(LsfDirectives, CountAnywhereInTheScript) {
    const Cases cases{
        {"#BSUB -J first\n#BSUB -J second", "name=second"},
        {"#BSUB -P one # comment", "account=one"},
        {"echo hi\n#BSUB -W 5", "time=300"},
        {"##BSUB -q short", "queue="},
        {"#BSUB q short", "queue="},
        {"#BSUB -o /data/$USER/pike.%J", "output=/data/$USER/pike.%J"},
    };
    expect_requests(Dialect::lsf, cases);
    EXPECT_EQ(draft_of(Dialect::lsf, "#BSUB -J first", "-J cli").spec.name, "cli");
}

TEST(LsfRequest, PassesEveryVariableUnlessToldOtherwise) {
    const Cases cases{
        {"", "A=1; FOO=2"},
        {"-L /bin/bash", "!A; !FOO"},
        {"-env none", "!A; !FOO"},
        {"-env all,~A,B=3", "!A; FOO=2; B=3"},
        {"-env A,B=\"x,y\"", "A=1; !FOO; B=x,y"},
    };
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        const Draft draft = draft_of(Dialect::lsf, "", options, {{"A", "1"}, {"FOO", "2"}});
        expect_values(draft.payload.environment, expected);
    }
}

TEST(LsfRequest, OperandsAreOneLineOfSh) {
    EXPECT_EQ(lsf::command_line({"echo @a; echo @b | tr b c"}), "echo @a; echo @b | tr b c");
    EXPECT_EQ(lsf::command_line({"echo", "hi", ">", "redirected"}), "echo hi > redirected");
    EXPECT_EQ(lsf::command_line({"sh", "-c", "echo one two"}), "sh -c 'echo one two'");
}

TEST(LsfRefusals, OfOptionsAreInLsfsWords) {
    const Cases cases{
        {"-R bogus[", "Bad resource requirement syntax. Job not submitted.\n"},
        {"-w done(", "done(: Dependency condition syntax error. Job not submitted.\n"},
    };
    for (const Case& row : cases) {
        const Error error = error_from([&] { draft_of(Dialect::lsf, "", row.given); });
        EXPECT_EQ(lsf::refusal("bsub", error).text, row.expected);
    }

    for (const char* options : {"-n 0", "-n x", "-W abc", "-W 1:00:00", "-M abc", "-b 99"}) {
        const Refusal refusal =
            lsf::refusal("bsub", error_from([&] { draft_of(Dialect::lsf, "", options); }));
        EXPECT_TRUE(refusal.text.ends_with(". Job not submitted.\n")) << options;
        EXPECT_EQ(refusal.exit_code, 255) << options;
    }
}

TEST(LsfRefusals, OfTheClusterAreInLsfsWords) {
    struct Row {
        std::string_view command;
        Code code;
        const char* subject;
        std::string_view text;
    };
    const std::initializer_list<Row> rows{
        {"bsub", Code::unknown_queue, "nosuch", "nosuch: No such queue. Job not submitted.\n"},
        {"bsub", Code::unknown_host, "nosuch",
         "nosuch: Bad host name, host group name or cluster name. Job not submitted.\n"},
        {"bsub", Code::over_time_limit, "",
         "RUNLIMIT: Cannot exceed queue's hard limit(s). Job not submitted.\n"},
        {"bsub", Code::bad_dependency, "99999",
         "99999: No matching job found. Job not submitted.\n"},
        {"bjobs", Code::no_such_job, "99999", "Job <99999> is not found\n"},
        {"bjobs", Code::bad_value, "abc", "abc: Illegal job ID.\n"},
        {"bkill", Code::no_such_job, "99999", "Job <99999>: No matching job found\n"},
        {"bkill", Code::job_finished, "5", "Job <5>: Job has already finished\n"},
        {"bstop", Code::denied, "5", "Job <5>: User permission denied\n"},
        {"bswitch", Code::unknown_queue, "nosuch", "nosuch: No such queue\n"},
    };
    for (const auto& [command, code, subject, text] : rows) {
        const Refusal refusal = lsf::refusal(command, {.code = code, .subject = subject});
        EXPECT_EQ(refusal.text, text);
        EXPECT_EQ(refusal.exit_code, 255) << text;
    }
}

TEST(LsfReplies, SayWhetherTheQueueWasTheDefault) {
    EXPECT_EQ(lsf::submission_reply({.id = 29, .queue = "normal"}, false),
              "Job <29> is submitted to default queue <normal>.\n");
    EXPECT_EQ(lsf::submission_reply({.id = 37, .queue = "short"}, true),
              "Job <37> is submitted to queue <short>.\n");
}

TEST(LsfReplies, WaitingExitsWithTheJobsCode) {
    EXPECT_EQ(lsf::wait_status(finished_job(1, {}, JobState::failed, Cause::exited, {7}).job), 7);
    EXPECT_EQ(lsf::wait_status(finished_job(1, {}, JobState::completed, Cause::exited, {}).job), 0);
    EXPECT_EQ(lsf::wait_status(pending_job(1, {}).job), 126);
}

TEST(Bmod, ChangesOnlyWhatItNames) {
    const Cases cases{
        {"-J renamed", "name=renamed; !time; !cpus; !dependency"},
        {"-W 20", "time=1200; !name; !cpus"},
        {"-Wn", "time=-1"},  // kDefaultTimeLimit
        {"-wn", "dependency="},
        {"-n 6", "cpus=6; nodes=3; memory=600"},
        {"-R rusage[mem=200]", "cpus=4; nodes=2; memory=800"},
    };
    const JobView job = held_job(
        33,
        draft_of(Dialect::lsf, "#BSUB -n 4 -W 10 -w 7 -R 'span[ptile=2] rusage[mem=100]'").spec);
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        const Settings settings = command_line_of(lsf::kBmod, options).settings;
        expect_values(facts_of(lsf::job_change(settings, job, alice())), expected);
    }
}

}  // namespace
}  // namespace berth::dialect_tests
