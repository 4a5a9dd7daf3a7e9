// The options of qsub, qstat, qdel, pbsdsh and pbs_tmrsh.
#include <array>

#include "dialect/pbs/pbs.h"
#include "dialect/remote.h"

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
    {"l", 0, "RESOURCES", "select=1:ncpus=4:ngpus=1:mem=32gb, place=, walltime="},
    {"n", 0, "", "take every CPU and GPU of each node"},
    {"N", 0, "NAME", "the job's name"},
    {"o", 0, "PATH", "the file or folder for stdout"},
    {"P", 0, "PROJECT", "the project to charge, if there is no -A"},
    {"q", 0, "QUEUE", "the queue"},
    {"r", 0, "y|n", "whether to run it again if its node dies"},
    {"S", 0, "SHELL", "the login shell to start from"},
    {"t", 0, "INDICES", "an array, in Torque's form: 1-5,8%2"},
    {"v", 0, "LIST", "variables to pass: NAME,NAME=VALUE"},
    {"V", 0, "", "pass every variable"},
    {"W", 0, "ATTRIBUTES", "depend=afterok:12, block=true, umask=022"},
    {"X", 0, "", "with -I, forward the X display"},
    {"z", 0, "", "do not print the job's id"},
    {"w", 0, "FOLDER", "the same as -d"},
    ignored("c", "X"),
    ignored("f"),
    ignored("k", "X"),
    ignored("m", "X"),
    ignored("M", "X"),
    ignored("p", "X"),
    ignored("R", "X"),
    ignored("u", "X"),
});

constexpr auto kQstatOptions = std::to_array<Option>({
    {"a", 0, "", "the wider layout"},
    {"f", 0, "", "every attribute of each job"},
    {"H", 0, "", "only finished jobs, in the wider layout"},
    {"i", 0, "", "only jobs that are not running, in the wider layout"},
    {"J", 0, "", "only arrays; with -t, only their tasks"},
    {"n", 0, "", "add each job's hosts to the wider layout"},
    {"r", 0, "", "only running jobs, in the wider layout"},
    {"s", 0, "", "add each job's comment to the wider layout"},
    {"t", 0, "", "add the tasks of arrays"},
    {"u", 0, "USERS", "only these users' jobs, in the wider layout"},
    {"w", 0, "", "wide columns"},
    {"x", 0, "", "add finished jobs"},
    {"1", 0, "", "put what -n and -s add on the job's own line"},
    refused("B", "", "'berth nodes' describes the cluster"),
    refused("F", "X", "'berth queue --json' lists jobs as JSON"),
    refused("p", "", "'berth show JOB' counts an array's tasks"),
    refused("T", "", "berth does not estimate start times"),
    refused("q", "", "'berth nodes' shows each node's queues"),
    refused("Q", "", "'berth nodes' shows each node's queues"),
});

constexpr auto kQdelOptions = std::to_array<Option>({ignored("W", "X"), ignored("x")});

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

const Grammar& pbsdsh_grammar() {
    static constexpr Grammar kGrammar{
        .command = "pbsdsh",
        .operands = "[--] PROGRAM [ARGUMENT...]",
        .summary = "Run a program once for each line of this job's node file.",
        .style = Style::letters,
        .options = kPbsdshOptions,
        .operands_end_options = true,
        .examples = "pbsdsh -- hostname\npbsdsh -n 1 -- nvidia-smi",
    };
    return kGrammar;
}

const Grammar& tmrsh_grammar() {
    static const Grammar kGrammar = [] {
        Grammar grammar = remote_shell_grammar();
        grammar.command = "pbs_tmrsh";
        grammar.examples = "pbs_tmrsh gpu2 nvidia-smi";
        return grammar;
    }();
    return kGrammar;
}

const Grammar& qsub_grammar() {
    static constexpr Grammar kGrammar{
        .command = "qsub",
        .operands = "[SCRIPT | -- PROGRAM [ARGUMENT...]]",
        .summary = "Queue a PBS script on berth. Without SCRIPT, read it from standard input.",
        .style = Style::letters,
        .options = kQsubOptions,
        .examples =
            "qsub train.pbs\n"
            "qsub -l select=1:ncpus=4:ngpus=1 -l walltime=0:30:00 train.pbs",
    };
    return kGrammar;
}

const Grammar& qstat_grammar() {
    static constexpr Grammar kGrammar{
        .command = "qstat",
        .operands = "[JOB... | QUEUE...]",
        .summary = "List berth's jobs as PBS does.",
        .style = Style::letters,
        .options = kQstatOptions,
        .examples = "qstat -u $USER\nqstat -xf 12",
    };
    return kGrammar;
}

const Grammar& qdel_grammar() {
    static constexpr Grammar kGrammar{
        .command = "qdel",
        .operands = "JOB...",
        .summary = "Cancel berth's jobs as PBS does.",
        .style = Style::letters,
        .options = kQdelOptions,
        .examples = "qdel 12 '13[4]'",
    };
    return kGrammar;
}

}  // namespace berth::pbs
