// berth's own options (docs/reference/commands.md): alone, and over another dialect's script.

#include "dialects/native/native.h"

#include "dialects/fixtures.h"

namespace berth::dialect_tests {
namespace {

JobSpec with_own_options(Dialect dialect, std::string_view lines, std::string_view options) {
    static const Grammar kRun{.command = "berth run", .options = native::job_options()};
    Draft draft = draft_of(dialect, lines);
    native::apply_overrides(command_line_of(kRun, options).settings, draft);
    return draft.spec;
}

TEST(OwnOptions, FillTheirOwnFields) {
    const Cases cases{
        {"", "name=job.sh; nodes=1; cpus=1; gpus=0; !time; folder=/home/alice/work"},
        {"--gpus 2 --cpus 8 --mem 32G", "nodes=1; gpus=2; cpus=8; memory=32768"},
        {"-g a100:1", "gpus=1; gpu_model=a100"},
        {"--time 90m", "time=5400"},
        {"--time 1h30m", "time=5400"},
        {"--time 1:30:00", "time=5400"},
        {"--name fit -q gpu,long -A lab --qos low",
         "name=fit; queue=gpu,long; account=lab; qos=low"},
        {"--array 1-100%4", "array=1-100; array_limit=4"},
        {"--after 12,13", "dependency=(succeeded:12 and succeeded:13)"},
        {"--after 12 -d afterany:13,afternotok:14",
         "dependency=(succeeded:12 and ended:13 and failed:14)"},
        {"--after 12 -d afterok:13?afterok:14",
         "dependency=(succeeded:12 and (succeeded:13 or succeeded:14))"},
        {"--nodes 2 --gpus 4 --cpus 8", "nodes=2; gpus=8; cpus=16"},
        {"--hold --requeue", "hold=yes; requeue=yes"},
        {"-o fit.log", "output=/home/alice/work/fit.log; joined=yes"},
    };
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        expect_values(facts_of(with_own_options(Dialect::berth, "", options)), expected);
    }
}

TEST(OwnOptions, ReplaceOnlyThatPartOfAScriptsRequest) {
    const Cases cases{
        {"--gpus 1", "nodes=2; gpus=2; cpus=8; memory=16384; time=600"},
        {"--mem 1G", "nodes=2; gpus=8; cpus=8; memory=2048"},
        {"--cpus 2", "nodes=1; gpus=4; cpus=2; memory=8192"},
        {"--time 2h --name other", "time=7200; name=other; nodes=2"},
    };
    for (const auto& [options, expected] : cases) {
        SCOPED_TRACE(options);
        const JobSpec spec = with_own_options(
            Dialect::slurm, "#SBATCH -N2 -c4 --gres=gpu:4 --mem=8G -t 10", options);
        expect_values(facts_of(spec), expected);
    }
}

// The schedulers disagree about a bare number, and about "1:30".
TEST(OwnOptions, RefuseWhatHasNoUnit) {
    for (const char* options : {"--time 90", "--time 1:30", "--mem 32", "--after soon", "-c 0"}) {
        const Error error = error_from([&] { with_own_options(Dialect::berth, "", options); });
        EXPECT_EQ(error.code, Code::bad_value) << options;
        EXPECT_NE(error.fix, "") << options;
    }
}

TEST(OwnJobs, GiveEachTaskOfAnArrayItsOwnFileAndIndex) {
    const JobSpec spec = with_own_options(Dialect::berth, "", "--array 1-3 -o fit.log");
    const Runtime runtime =
        runtime_of(as_tasks(running_job(8, spec, {on_node("n1", 1, 1, 1)}), 7, "2"), "lab");
    EXPECT_EQ(runtime.output.path, "/home/alice/work/fit.log.2");
    expect_values(job_variables(runtime, {}),
                  "BERTH_JOB_ID=7_2; BERTH_ARRAY_INDEX=2; BERTH_NODE=n1; BERTH_NUM_NODES=1;"
                  "CUDA_VISIBLE_DEVICES=0; TMPDIR=/tmp/job; !SLURM_JOB_ID");
}

}  // namespace
}  // namespace berth::dialect_tests
