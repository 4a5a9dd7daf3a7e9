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
constexpr Option kByGroup{"g", 0, "GROUP", "only this job group; GROUP/ adds the groups below it"};
constexpr Option kByApplication{"app", 0, "NAME", "only jobs that were given this -app"};
constexpr Option kByServiceClass{"sla", 0, "NAME", "only jobs that were given this -sla"};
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
    kByGroup,
    kByApplication,
    kByServiceClass,
    {"G", 0, "GROUP", "only jobs that were given this -G"},
    {"Lp", 0, "PROJECT", "only jobs that were given this -Lp"},
    ignored("X"),
    refused("gpu", "", "'berth show JOB' lists its GPUs"),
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
    kByGroup,
    kByApplication,
    {"n", 0, "N", "look back N weeks, or with 0 through all that is kept"},
    {"C", 0, "FROM,TO", "only jobs that ended then: 2027/1/30/14:00,. or .-2,"},
    {"D", 0, "FROM,TO", "only jobs that started then"},
    {"S", 0, "FROM,TO", "only jobs that were submitted then"},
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
    {"d", 0, "", "record a running job as DONE"},
    kByGroup,
    kByApplication,
    kByServiceClass,
    {"stat", 0, "run|pend|susp", "only jobs in this state"},
    ignored("r"),
});

constexpr std::array kPickingOptions{kByName,  kByHost,        kByQueue,       kByUser,
                                     kByGroup, kByApplication, kByServiceClass};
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
    {"c", 0, "[H:]M", "the limit on CPU time"},
    {"C", 0, "SIZE", "the largest core file"},
    {"D", 0, "SIZE", "the largest data segment"},
    {"e", 0, "FILE", "append stderr to this file"},
    {"E", 0, "COMMAND", "run this first"},
    {"Ep", 0, "COMMAND", "run this afterwards"},
    {"f", 0, "'LOCAL OP [REMOTE]'", "the files to copy"},
    {"F", 0, "SIZE", "the largest file"},
    {"g", 0, "GROUP", "the job group"},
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
    {"outdir", 0, "FOLDER", "the output folder"},
    {"p", 0, "N", "the most processes"},
    {"P", 0, "PROJECT", "the project to charge"},
    {"Q", 0, "CODES", "run it again after these exit codes"},
    {"q", 0, "QUEUE", "the queue"},
    {"r", 0, "", "run it again if its node dies"},
    {"rn", 0, "", "never run it twice"},
    {"R", 0, "STRING", "replace the sections given: select[] rusage[] span[]"},
    {"S", 0, "SIZE", "the largest stack"},
    {"T", 0, "N", "the most threads"},
    {"u", 0, "ADDRESS", "where to send mail"},
    {"v", 0, "SIZE", "the most virtual memory"},
    {"w", 0, "EXPRESSION", "wait for other jobs"},
    {"W", 0, "[H:]M", "time limit"},
    {"x", 0, "", "take every CPU and GPU of each host"},
    {"bn", 0, "", "clear -b"},
    {"Bn", 0, "", "clear -B"},
    {"cn", 0, "", "clear -c"},
    {"Cn", 0, "", "clear -C"},
    {"Dn", 0, "", "clear -D"},
    {"En", 0, "", "clear -E"},
    {"Epn", 0, "", "clear -Ep"},
    {"fn", 0, "", "clear -f"},
    {"Fn", 0, "", "clear -F"},
    {"gn", 0, "", "clear -g"},
    {"gpun", 0, "", "clear -gpu"},
    {"nn", 0, "", "clear -n"},
    {"outdirn", 0, "", "clear -outdir"},
    {"pn", 0, "", "clear -p"},
    {"Qn", 0, "", "clear -Q"},
    {"Rn", 0, "", "clear -R"},
    {"Sn", 0, "", "clear -S"},
    {"Tn", 0, "", "clear -T"},
    {"vn", 0, "", "clear -v"},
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
});

constexpr Option kSheetFields{"o", 0, "FIELDS", "the columns"};
constexpr std::array kBqueuesOptions{
    kAsJson,
    kInFull,
    kNoHeader,
    kSheetFields,
    kWide,
    Option{"m", 0, "HOST|all", "only queues that have this host"},
    Option{"u", 0, "USER|all", "only queues that this user may use"}};
constexpr std::array kLshostsOptions{kWide};
constexpr std::array kBparamsOptions{Option{"a", 0, "", "every setting, as NAME = VALUE"},
                                     alias("l", "a")};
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
    .summary = "Cancel or signal jobs as LSF does. Job 0, or -J, picks all that match.",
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
const Grammar kLshosts = in_words({
    .command = "lshosts", .operands = "[HOST...]",
    .summary = "List the nodes' hardware as LSF does.",
    .options = kLshostsOptions, .examples = "lshosts -w"});
const Grammar kBparams = in_words({
    .command = "bparams", .summary = "Show the cluster's settings as LSF does.",
    .options = kBparamsOptions, .examples = "bparams -a"});
const Grammar kBtop = in_words({
    .command = "btop", .operands = "JOB [POSITION]",
    .summary = "Refused: jobs start by their priority, which 'berth change --nice' lowers.",
    .examples = "berth change 13 --nice 100"});
const Grammar kBbot = in_words({
    .command = "bbot", .operands = "JOB [POSITION]",
    .summary = "Refused: jobs start by their priority, which 'berth change --nice' lowers.",
    .examples = "berth change 12 --nice 100"});
// clang-format on

}  // namespace berth::lsf
