// The options of the LSF commands that list or change what is in the queue.
#include <array>

#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

constexpr Option kByName{"J", 0, "NAME", "only jobs with this name, which may end in *"};
constexpr Option kByQueue{"q", 0, "QUEUE", "only jobs in this queue"};
constexpr Option kByUser{"u", 0, "USER|all", "whose jobs (default: your own)"};
constexpr Option kByHost{"m", 0, "HOSTS", "only jobs on these hosts"};
constexpr Option kByProject{"P", 0, "PROJECT", "only this project's jobs"};
constexpr Option kNoHeader{"noheader", 0, "", "leave out the header"};
constexpr Option kAsJson{"json", 0, "", "print the fields of -o as JSON"};
constexpr Option kWide{"w", 0, "", "cut nothing short"};
constexpr Option kInFull{"l", 0, "", "describe each in full"};
constexpr Option kUnwrapped{"UF", 0, "", "the same"};

constexpr auto kBjobsOptions = std::to_array<Option>({
    {"a", 0, "", "add the jobs that finished in the last hour"},
    {"A", 0, "", "count the tasks of each array"},
    {"d", 0, "", "only the jobs that finished in the last hour"},
    kByName,
    kAsJson,
    kInFull,
    kUnwrapped,
    kByHost,
    kNoHeader,
    {"o", 0, "FIELDS", "the columns: \"jobid stat job_name:20 delimiter=','\""},
    {"p", 0, "", "only pending jobs, with the reason"},
    kByProject,
    kByQueue,
    {"r", 0, "", "only running jobs"},
    {"s", 0, "", "only suspended jobs"},
    kByUser,
    kWide,
    {"W", 0, "", "add what each has used, and exact times"},
    ignored("X"),
    refused("gpu", "", "'berth show JOB' lists its GPUs"),
    refused("g", "X", "berth keeps no job groups; pick jobs with -J"),
    refused("sum", "", "bqueues counts the slots in each state"),
});

constexpr auto kBhistOptions = std::to_array<Option>({
    {"a", 0, "", "add the jobs that finished in the last week"},
    {"d", 0, "", "only those"},
    kByName,
    kInFull,
    kUnwrapped,
    kByHost,
    {"p", 0, "", "only pending jobs"},
    kByProject,
    kByQueue,
    {"r", 0, "", "only running jobs"},
    {"s", 0, "", "only suspended jobs"},
    kByUser,
    kWide,
    ignored("n", "X"),
    refused("C", "X", "sacct -S and -E choose a period"),
    refused("S", "X", "sacct -S and -E choose a period"),
});

constexpr auto kBstatOptions = std::to_array<Option>({
    {"C", 0, "", "running jobs, with the share of their CPUs that they have used"},
    {"M", 0, "", "running jobs, with their memory"},
    kByQueue,
    kByUser,
});

constexpr auto kBkillOptions = std::to_array<Option>({
    kByName,
    kByHost,
    kByQueue,
    {"s", 0, "SIGNAL", "send this signal in place of cancelling"},
    kByUser,
    ignored("b"),
    ignored("C", "X"),
    ignored("d"),
    ignored("r"),
    refused("g", "X", "berth keeps no job groups; pick jobs with -J"),
});

constexpr std::array kPickingOptions{kByName, kByHost, kByQueue, kByUser};
constexpr std::array kBrequeueOptions{Option{"H", 0, "", "hold it afterwards"},
                                      kByName,
                                      kByHost,
                                      kByQueue,
                                      kByUser,
                                      Option{"d", 0, "", "only tasks that are done"},
                                      Option{"e", 0, "", "only tasks that have exited"},
                                      Option{"r", 0, "", "only tasks that are running"}};
constexpr std::array kBpeekOptions{Option{"f", 0, "", "keep showing output until the job ends"},
                                   kByName, kByHost, kByQueue};

constexpr auto kBmodOptions = std::to_array<Option>({
    {"b", 0, "TIME", "start no earlier"},
    {"B", 0, "", "send mail when it starts"},
    {"e", 0, "FILE", "append stderr to this file"},
    {"eo", 0, "FILE", "overwrite this file with stderr"},
    {"gpu", 0, "REQUEST", "GPUs"},
    {"J", 0, "NAME|%N", "the job's name, or how many of its tasks may run at once"},
    {"Jd", 0, "TEXT", "a note kept with the job"},
    {"m", 0, "HOSTS", "hosts to choose from"},
    {"M", 0, "SIZE", "memory on each host"},
    {"n", 0, "SLOTS", "slots"},
    {"N", 0, "", "send mail when it ends"},
    {"o", 0, "FILE", "append stdout to this file"},
    {"oo", 0, "FILE", "overwrite it"},
    {"P", 0, "PROJECT", "the project to charge"},
    {"q", 0, "QUEUE", "the queue"},
    {"r", 0, "", "run it again if its node dies"},
    {"rn", 0, "", "never run it twice"},
    {"R", 0, "STRING", "replace the sections given: select[] rusage[] span[]"},
    {"u", 0, "ADDRESS", "where to send mail"},
    {"w", 0, "EXPRESSION", "wait for other jobs"},
    {"W", 0, "[H:]M", "time limit"},
    {"x", 0, "", "take every CPU and GPU of each host"},
    {"bn", 0, "", "clear -b"},
    {"Bn", 0, "", "clear -B"},
    {"gpun", 0, "", "clear -gpu"},
    {"Jdn", 0, "", "clear -Jd"},
    {"mn", 0, "", "clear -m"},
    {"Mn", 0, "", "clear -M"},
    {"Nn", 0, "", "clear -N"},
    {"Pn", 0, "", "clear -P"},
    {"un", 0, "", "clear -u"},
    {"wn", 0, "", "clear -w"},
    {"Wn", 0, "", "clear -W"},
    {"xn", 0, "", "clear -x"},
    ignored("sp", "X"),
    ignored("We", "X"),
    refused("Jn", "", "give a new name with -J"),
    refused("Rn", "", "give the sections anew with -R"),
});

constexpr Option kSheetFields{"o", 0, "FIELDS", "the columns"};
constexpr std::array kBqueuesOptions{
    kAsJson,          kInFull, kNoHeader,
    kSheetFields,     kWide,   refused("m", "X", "-l lists each queue's hosts"),
    ignored("u", "X")};
constexpr std::array kBhostsOptions{
    Option{"gpu", 0, "", "a line for each GPU"},   kAsJson, kInFull, kNoHeader, kSheetFields,
    Option{"w", 0, "", "say why a host is closed"}};
constexpr std::array kNodestatOptions{
    Option{"F", 0, "", "add the architecture, memory and features"},
    Option{"g", 0, "", "add the free GPUs"}, Option{"G", 0, "", "the same"}};

constexpr Grammar in_words(Grammar grammar) {
    grammar.style = Style::words;
    grammar.shared_options = kHelpOptions;
    return grammar;
}

}  // namespace

// clang-format off
const Grammar kBjobs = in_words({
    .command = "bjobs", .operands = "[JOB...]", .summary = "List berth's jobs as LSF does.",
    .options = kBjobsOptions, .examples = "bjobs -a\nbjobs -json -o 'jobid stat' 12"});
const Grammar kBhist = in_words({
    .command = "bhist", .operands = "[JOB...]", .summary = "Show the history of jobs as LSF does.",
    .options = kBhistOptions, .examples = "bhist -l 12"});
const Grammar kBstat = in_words({
    .command = "bstat", .operands = "[JOB...]", .summary = "List jobs with what they hold and use.",
    .options = kBstatOptions, .examples = "bstat\nbstat -M 12"});
const Grammar kBpeek = in_words({
    .command = "bpeek", .operands = "[JOB]", .summary = "Show a running job's output (default: your newest).",
    .options = kBpeekOptions, .examples = "bpeek -f 12"});
const Grammar kBkill = in_words({
    .command = "bkill", .operands = "[JOB... | 0]",
    .summary = "Cancel or signal jobs as LSF does. A filter picks the newest, or with job 0 all.",
    .options = kBkillOptions, .examples = "bkill 12 '13[4]'\nbkill -J sweep 0"});
const Grammar kBstop = in_words({
    .command = "bstop", .operands = "[JOB... | 0]",
    .summary = "Hold pending jobs and suspend running ones, as LSF does.",
    .options = kPickingOptions, .examples = "bstop 12"});
const Grammar kBresume = in_words({
    .command = "bresume", .operands = "[JOB... | 0]", .summary = "Let stopped jobs go on, as LSF does.",
    .options = kPickingOptions, .examples = "bresume 12"});
const Grammar kBrequeue = in_words({
    .command = "brequeue", .operands = "[JOB... | 0]", .summary = "Requeue jobs under their ids, as LSF does.",
    .options = kBrequeueOptions, .examples = "brequeue -e 12"});
const Grammar kBmod = in_words({
    .command = "bmod", .operands = "JOB", .summary = "Change a job as LSF does.",
    .options = kBmodOptions, .examples = "bmod -W 2:00 12\nbmod -wn 12"});
const Grammar kBswitch = in_words({
    .command = "bswitch", .operands = "QUEUE [JOB... | 0]",
    .summary = "Move waiting jobs to another queue, as LSF does.",
    .options = kPickingOptions, .examples = "bswitch long 12"});
const Grammar kBqueues = in_words({
    .command = "bqueues", .operands = "[QUEUE...]", .summary = "List berth's queues as LSF does.",
    .options = kBqueuesOptions, .examples = "bqueues"});
const Grammar kBhosts = in_words({
    .command = "bhosts", .operands = "[HOST...]", .summary = "List berth's nodes as LSF does.",
    .options = kBhostsOptions, .examples = "bhosts -gpu"});
const Grammar kNodestat = in_words({
    .command = "nodestat", .operands = "[QUEUE]", .summary = "List a queue's nodes, with free and total CPUs.",
    .options = kNodestatOptions, .examples = "nodestat -g gpu"});
const Grammar kLsid = in_words({
    .command = "lsid", .summary = "Name the version, the cluster and its controller, as LSF does.",
    .examples = "lsid"});
// clang-format on

}  // namespace berth::lsf
