// The options of qsub, pbsdsh and pbs_tmrsh.
#include <array>

#include "dialects/common/remote.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

constexpr auto kQsubOptions = std::to_array<Option>({
    {"a", 0, "TIME", "start no earlier: [[[[CC]YY]MM]DD]hhmm[.SS]"},
    {"A", 0, "ACCOUNT", "the account to charge"},
    {"C", 0, "PREFIX", "what directives start with, in place of #PBS"},
    {"d", 0, "FOLDER", "start in this folder, not at home"},
    {"e", 0, "PATH", "the file or folder for stderr"},
    {"F", 0, "ARGUMENTS", "arguments for the script"},
    {"h", 0, "", "wait to be released"},
    {"I", 0, "", "open a shell in the job; a script gives only its directives"},
    {"j", 0, "oe|eo|n", "join both streams in stdout, or in stderr"},
    {"J", 0, "X-Y[:Z][%M]", "an array, with step Z and at most M running"},
    {"k", 0, "o|e|oe|d|n", "keep these files in the start folder; with d, where -o and -e say"},
    {"l", 0, "RESOURCES", "select=1:ncpus=4:ngpus=1:mem=32gb, place=, walltime=, cput=, vmem="},
    {"m", 0, "EVENTS", "send mail: b at the start, e at the end, a on failure, j for each task"},
    {"M", 0, "ADDRESSES", "where to send it (default: to you)"},
    {"n", 0, "", "take every CPU and GPU of each node"},
    {"N", 0, "NAME", "the job's name"},
    {"o", 0, "PATH", "the file or folder for stdout"},
    {"P", 0, "PROJECT", "the project to charge, if there is no -A"},
    {"q", 0, "QUEUE", "the queue"},
    {"r", 0, "y|n", "run it again if its node dies, or never run it twice"},
    {"R", 0, "o|e|oe", "remove these files if the job succeeds"},
    {"S", 0, "SHELL", "the login shell to start from"},
    {"t", 0, "INDICES", "an array, in Torque's form: 1-5,8%2"},
    {"u", 0, "USER", "the user to run as, who must be you"},
    {"v", 0, "LIST", "variables to pass: NAME,NAME=VALUE"},
    {"V", 0, "", "pass every variable"},
    {"W", 0, "ATTRIBUTES", "depend=afterok:12, block=true, stagein=, stageout=, sandbox=, umask="},
    {"X", 0, "", "with -I, forward the X display"},
    {"z", 0, "", "do not print the job's id"},
    {"w", 0, "FOLDER", "the same as -d"},
    ignored("c", "X"),
    ignored("f"),
    ignored("p", "X"),
});

constexpr auto kPbsdshOptions = std::to_array<Option>({
    {"c", 0, "COPIES", "this many tasks, going round the node file"},
    {"h", 0, "HOST", "one task, on this host"},
    {"n", 0, "INDEX", "one task, on this line of the node file, counted from 0"},
    {"o", 0, "", "do not wait for the tasks"},
    {"s", 0, "", "run the tasks one after another"},
    {"u", 0, "", "one task on each host"},
    {"v", 0, "", "also report the tasks that succeed"},
});

}  // namespace

const Grammar kPbsdsh{
    .command = "pbsdsh",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program once for each line of this job's node file.",
    .style = Style::letters,
    .options = kPbsdshOptions,
    .operands_end_options = true,
    .examples = "pbsdsh -- hostname\npbsdsh -n 1 -- nvidia-smi",
};

const Grammar& tmrsh_grammar() {
    static const Grammar kGrammar = [] {
        Grammar grammar = remote_shell_grammar();
        grammar.command = "pbs_tmrsh";
        grammar.examples = "pbs_tmrsh gpu2 nvidia-smi";
        return grammar;
    }();
    return kGrammar;
}

const Grammar kQsub{
    .command = "qsub",
    .operands = "[SCRIPT | -- PROGRAM [ARGUMENT...]]",
    .summary = "Queue a PBS script on berth. Without SCRIPT, read it from standard input.",
    .style = Style::letters,
    .options = kQsubOptions,
    .examples =
        "qsub train.pbs\n"
        "qsub -l select=1:ncpus=4:ngpus=1 -l walltime=0:30:00 train.pbs",
};

}  // namespace berth::pbs
