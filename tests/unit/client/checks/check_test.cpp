#include "client/checks/check.h"

#include <unistd.h>

#include <algorithm>

#include "client/checks/binary.h"
#include "client/checks/fitness.h"
#include "dialects/dispatch/dispatch.h"
#include "os/files.h"
#include "support.h"

namespace berth::checks {
namespace {

std::vector<Strings> commands_in(std::string_view text) {
    std::vector<Strings> commands;
    for (const ShellCommand& command : read_shell(text).commands) commands.push_back(command.words);
    return commands;
}

TEST(ShellReader, LeavesOutCommentsRedirectionsAndHereDocuments) {
    EXPECT_EQ(commands_in("a 'b c' >out 2>&1 # d\ncat <<E\nnot this\nE\ne \\\n f; g"),
              (std::vector<Strings>{{"a", "'b c'"}, {"cat"}, {"e", "f"}, {"g"}}));
}

TEST(ShellReader, KnowsWhatMayNotRunAndWhatMayFail) {
    const auto commands = read_shell("a || b\nif c; then d; fi\nf() { e; }\ng &").commands;
    Strings certain;
    for (const ShellCommand& command : commands) {
        if (!command.conditional && !command.may_fail) certain.push_back(command.words[0]);
    }
    EXPECT_EQ(certain, Strings{"g"});
    EXPECT_TRUE(commands.back().background);
    EXPECT_EQ(commands.back().line, 4);
}

TEST(Checks, TakeOnlyARealBuildForCompiling) {
    const auto compiles = [](const std::string& line) {
        const Script script{.text = "#!/bin/sh\n" + line + "\n"};
        const Origin origin{.folder = "/absent", .home = "/absent", .now = kNoon};
        Draft draft = draft_job(Dialect::slurm, script, origin);
        const Checker checker(script, origin, draft);
        return draft.spec.purpose == Purpose::compiles;
    };
    for (const char* line :
         {"srun -n 1 make", "time make -j8", "apptainer exec a.sif make", "gcc -v a.c",
          "meson compile", "apptainer build a.sif a.def", "python setup.py install"})
        EXPECT_TRUE(compiles(line)) << line;
    for (const char* line : {"gcc -v", "cmake -E make_directory x", "apptainer exec a.sif ./build",
                             "apptainer exec a.sif python p.py --out build", "cargo run -- build"})
        EXPECT_FALSE(compiles(line)) << line;
}

TEST(Checks, FindNoErrorInAScriptThatNamesNoFileHoweverItIsWritten) {
    Strings pieces = items(
        "if then fi for do done case esac in { } ( ) $( ` ' \" \\ $ ${ ${A:- <<E <<- E ; ;; && || "
        "| "
        "& > < # = A= export cd source module load use ml conda activate srun python -m -c rm nvcc "
        "-gencode -arch= code= apptainer exec set unset PATH= $A ~ / --master_port f() [[ ]] $((",
        " ");
    pieces.insert(pieces.end(), 12, " ");
    pieces.insert(pieces.end(), 4, "\n");
    const Origin origin{.folder = "/absent", .home = "/absent", .now = kNoon};
    const Target target{.nodes = {"n1", "n2"},
                        .platform = {.architecture = "aarch64"},
                        .gpu = {.count = 1, .capability = 90}};
    EXPECT_TRUE(rc::check([&] {
        std::string text = "#!/bin/sh\ntrue\n";
        for (int left = any(0, 40); left > 0; --left)
            text += *rc::gen::elementOf(pieces) + (any(0, 1) == 0 ? " " : "");
        const Script script{.text = text};
        Draft draft = draft_job(Dialect::slurm, script, origin);
        const Checker checker(script, origin, draft);
        for (const Finding& finding :
             checker.findings({.spec = draft.spec, .targets = {target}}, "user")) {
            RC_ASSERT(finding.severity != Severity::error);
            RC_ASSERT(finding.line <= std::ranges::count(text, '\n') + 1);
        }
    }));
}

TEST(ElfReader, TellsTheTruthOrNothingOfAFileThatIsCutShort) {
    const std::string whole = read_file("/bin/true");
    const std::string path = formatted("{}elf-{}", testing::TempDir(), getpid());
    const Binary truth = read_elf("/bin/true").value_or(Binary{});
    const auto any_place = [](std::size_t most) {
        return static_cast<std::size_t>(any(0, static_cast<int>(most)));
    };
    ASSERT_FALSE(truth.glibc.empty());
    EXPECT_TRUE(rc::check([&] {
        std::string damaged = whole.substr(0, any_place(whole.size()));
        write_file(path, damaged);
        const Binary read = read_elf(path).value_or(truth);
        RC_ASSERT(read.architecture == truth.architecture);
        RC_ASSERT(!is_older(truth.glibc, read.glibc));

        // Its headers are at both ends.
        damaged = whole;
        for (int left = any(1, 30); left > 0; --left) {
            const std::size_t at = (whole.size() - 2000 + any_place(4000)) % whole.size();
            damaged[at] = static_cast<char>(any(0, 255));
        }
        write_file(path, damaged);
        read_elf(path);
    }));
    unlink(path.c_str());
}

TEST(GpuCode, ServesItsOwnGenerationUpwardsAndLaterOnesOnlyAsPtx) {
    const auto verdict = [](GpuCode code, int capability) {
        const Target target{.nodes = {"n1"}, .gpu = {.capability = capability}};
        const auto misfit = gpu_misfit_of({code}, target);
        return misfit ? rule_name(misfit->rule) : "fits";
    };
    EXPECT_EQ(verdict({80}, 86), "fits");
    EXPECT_EQ(verdict({86}, 80), "wrong-gpu-code");
    EXPECT_EQ(verdict({80}, 90), "wrong-gpu-code");
    EXPECT_EQ(verdict({.capability = 80, .is_ptx = true}, 90), "slow-gpu-code");
    EXPECT_EQ(verdict({.capability = 90, .is_exact = true}, 90), "fits");
    EXPECT_EQ(verdict({.capability = 90, .is_ptx = true, .is_exact = true}, 100), "wrong-gpu-code");
}

}  // namespace
}  // namespace berth::checks
