// The options of the PBS commands that list or change what is in the queue.
#include <array>

#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

constexpr Option kFormat{"F", 0, "json|dsv", "the attributes as JSON, or on one line"};
constexpr Option kDelimiter{"D", 0, "TEXT", "for dsv, use this in place of the bar"};

constexpr auto kQstatOptions = std::to_array<Option>({
    {"a", 0, "", "the wider layout"},
    {"B", 0, "", "the server, in place of jobs"},
    kDelimiter,
    {"f", 0, "", "every attribute"},
    kFormat,
    {"G", 0, "", "sizes in gigabytes, in the wider layout"},
    {"H", 0, "", "only finished jobs, in the wider layout"},
    {"i", 0, "", "only jobs that are not running, in the wider layout"},
    {"J", 0, "", "only arrays; with -t, only their tasks"},
    {"M", 0, "", "sizes in megawords of 8 MB, in the wider layout"},
    {"n", 0, "", "add each job's hosts to the wider layout"},
    {"p", 0, "", "show how much of each job is done"},
    {"q", 0, "", "the queues and their limits, in place of jobs"},
    {"Q", 0, "", "the queues, in place of jobs"},
    {"r", 0, "", "only running jobs, in the wider layout"},
    {"s", 0, "", "add each job's comment to the wider layout"},
    {"t", 0, "", "add the tasks of arrays"},
    {"T", 0, "", "show when jobs are due to start, in the wider layout"},
    {"u", 0, "USERS", "only these users' jobs, in the wider layout"},
    {"w", 0, "", "wide columns"},
    {"x", 0, "", "add finished jobs"},
    {"1", 0, "", "put what -n and -s add on the job's own line"},
    ignored("E"),
});

constexpr auto kQdelOptions = std::to_array<Option>({
    {"W", 0, "force", "kill the job at once, with no time to save its work"},
    {"x", 0, "", "accept a job that has finished; its record stays, for the accounts"},
});
constexpr auto kHoldOptions = std::to_array<Option>(
    {{"h", 0, "u|o", "the kind of hold: yours, or an operator's if you are one"}});
constexpr auto kQrerunOptions = std::to_array<Option>({ignored("W", "X")});
constexpr auto kQsigOptions = std::to_array<Option>(
    {{"s", 0, "SIGNAL", "a name or a number, or suspend or resume (default: TERM)"}});

constexpr auto kQalterOptions = std::to_array<Option>({
    {"a", 0, "TIME", "start no earlier"},
    {"A", 0, "ACCOUNT", "the account to charge"},
    {"e", 0, "PATH", "the file or folder for stderr"},
    {"h", 0, "u|o|n", "hold the job, or with n release it"},
    {"j", 0, "oe|eo|n", "join both streams in stdout, or in stderr"},
    {"k", 0, "o|e|oe|d|n", "keep these files in the start folder"},
    {"l", 0, "RESOURCES", "walltime=, select=, place=, ncpus=, ngpus=, mem=, cput=, vmem="},
    {"m", 0, "EVENTS", "when to send mail"},
    {"M", 0, "ADDRESSES", "where to send it"},
    {"N", 0, "NAME", "the job's name"},
    {"o", 0, "PATH", "the file or folder for stdout"},
    {"P", 0, "PROJECT", "the project to charge"},
    {"r", 0, "y|n", "whether it may run twice"},
    {"R", 0, "o|e|oe", "remove these files if the job succeeds"},
    {"W", 0, "ATTRIBUTES", "depend=afterok:12, max_run_subjobs=4, stagein=, stageout=, sandbox="},
    ignored("c", "X"),
    ignored("p", "X"),
    refused("q", "X", "use qmove"),
    refused("S", "X", "submit the job anew"),
});

constexpr auto kQselectOptions = std::to_array<Option>({
    {"a", 0, ".OP.TIME", "only jobs whose earliest start compares so, as in .gt.01301400"},
    {"A", 0, "ACCOUNT", "only this account's jobs"},
    {"h", 0, "HOLDS", "only jobs with just these holds: n, or some of u, o and s"},
    {"H", 0, "", "only finished jobs"},
    {"J", 0, "", "only arrays"},
    {"l", 0, "NAME.OP.VALUE", "only jobs with such resources; OP is eq, ne, lt, le, gt or ge"},
    {"N", 0, "NAME", "only jobs with this name"},
    {"p", 0, ".OP.NUMBER", "only jobs whose priority compares so"},
    {"P", 0, "PROJECT", "only this project's jobs"},
    {"q", 0, "QUEUE", "only jobs in this queue"},
    {"r", 0, "y|n", "only jobs that may, or may not, run twice"},
    {"s", 0, "STATES", "only jobs in these states, such as QH"},
    {"t", 0, "X.OP.TIME", "only jobs whose ctime, etime, mtime, qtime or stime compares so"},
    {"T", 0, "", "add the tasks of arrays"},
    {"u", 0, "USERS", "only these users' jobs"},
    {"x", 0, "", "add finished jobs"},
});

constexpr auto kPbsnodesOptions = std::to_array<Option>({
    {"a", 0, "", "every node"},
    {"C", 0, "TEXT", "with -o, the reason"},
    kDelimiter,
    kFormat,
    {"l", 0, "", "only nodes that are down or offline"},
    {"o", 0, "", "drain the nodes"},
    {"r", 0, "", "return them to service"},
    {"c", 0, "", "the same"},
    {"s", 0, "SERVER", "the server, which must be this cluster"},
    {"S", 0, "", "a line for each node"},
    {"j", 0, "", "with -S, its jobs and what is free"},
    ignored("H"),
    ignored("L"),
    ignored("v"),
    refused("x", "", "use -F json; Torque's XML is not written"),
});

constexpr Grammar in_letters(Grammar grammar) {
    grammar.style = Style::letters;
    return grammar;
}

}  // namespace

// clang-format off
const Grammar kQstat = in_letters({
    .command = "qstat", .operands = "[JOB... | QUEUE...]",
    .summary = "List berth's jobs or queues as PBS does.",
    .options = kQstatOptions, .examples = "qstat -u $USER\nqstat -xf -F json 12"});
const Grammar kQselect = in_letters({
    .command = "qselect", .summary = "Print the ids of the jobs that match, as PBS does.",
    .options = kQselectOptions, .examples = "qselect -u $USER -s Q | xargs qdel"});
const Grammar kPbsnodes = in_letters({
    .command = "pbsnodes", .operands = "[HOST...]",
    .summary = "List or drain berth's nodes as PBS does.",
    .options = kPbsnodesOptions, .examples = "pbsnodes -aSj"});
const Grammar kQdel = in_letters({
    .command = "qdel", .operands = "JOB...", .summary = "Cancel berth's jobs as PBS does.",
    .options = kQdelOptions, .examples = "qdel 12 '13[4]'"});
const Grammar kQhold = in_letters({
    .command = "qhold", .operands = "JOB...", .summary = "Keep jobs from starting, as PBS does.",
    .options = kHoldOptions, .examples = "qhold 12"});
const Grammar kQrls = in_letters({
    .command = "qrls", .operands = "JOB...", .summary = "Let held jobs start, as PBS does.",
    .options = kHoldOptions, .examples = "qrls 12"});
const Grammar kQrerun = in_letters({
    .command = "qrerun", .operands = "JOB...", .summary = "Requeue jobs under their ids, as PBS does.",
    .options = kQrerunOptions, .examples = "qrerun '12[3]'"});
const Grammar kQsig = in_letters({
    .command = "qsig", .operands = "JOB...", .summary = "Signal or suspend jobs as PBS does.",
    .options = kQsigOptions, .examples = "qsig -s USR1 12"});
const Grammar kQalter = in_letters({
    .command = "qalter", .operands = "JOB...", .summary = "Change jobs as PBS does.",
    .options = kQalterOptions, .examples = "qalter -l walltime=2:00:00 12"});
const Grammar kQmove = in_letters({
    .command = "qmove", .operands = "QUEUE JOB...",
    .summary = "Move waiting jobs to another queue, as PBS does.", .examples = "qmove long 12"});
// clang-format on

}  // namespace berth::pbs
