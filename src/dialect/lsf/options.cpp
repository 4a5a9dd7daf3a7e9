// The options of bsub, bjobs, bkill and blaunch.
#include <array>

#include "dialect/lsf/lsf.h"

namespace berth::lsf {
namespace {

constexpr auto kHelpOptions = std::to_array<Option>({
    {"h", 0, "", "show this help"},
    {"V", 0, "", "show the version of LSF that berth follows"},
    alias("help", "h"),
    alias("version", "V"),
});

constexpr auto kBsubOptions = std::to_array<Option>({
    {"b", 0, "TIME", "start no earlier: [[[YEAR:]MONTH:]DAY:]HOUR:MINUTE"},
    {"cwd", 0, "FOLDER", "start in this folder"},
    {"e", 0, "FILE", "append stderr to this file"},
    {"env", 0, "LIST", "variables to pass: all, none, ~NAME, NAME=VALUE"},
    {"eo", 0, "FILE", "overwrite this file with stderr"},
    {"gpu", 0, "REQUEST", "GPUs: num=1[/task]:gmodel=NAME:gmem=SIZE"},
    {"H", 0, "", "wait to be released"},
    {"i", 0, "FILE", "the file for stdin"},
    {"I", 0, "", "run it with this command's input and output"},
    {"Ip", 0, "", "the same, on a terminal; so is -Is"},
    alias("Is", "Ip"),
    alias("IS", "I"),
    alias("ISp", "Ip"),
    alias("ISs", "Ip"),
    {"J", 0, "NAME", "the job's name; NAME[1-9]%2 makes an array"},
    {"Jd", 0, "TEXT", "a note kept with the job"},
    {"K", 0, "", "wait for the job, and exit with its code"},
    {"L", 0, "SHELL", "start from this shell's login environment"},
    {"m", 0, "HOSTS", "hosts to choose from"},
    {"M", 0, "SIZE", "memory on each host, if rusage[] names none"},
    {"n", 0, "MIN[,MAX]", "slots"},
    {"nnodes", 0, "N", "whole nodes"},
    {"o", 0, "FILE", "append stdout, and stderr without -e, to this file"},
    {"oo", 0, "FILE", "the same, but overwrite it"},
    {"P", 0, "PROJECT", "the project to charge"},
    {"q", 0, "QUEUES", "the queue, or the first of several that fits"},
    {"r", 0, "", "run it again if its node dies"},
    {"rn", 0, "", "do not"},
    {"R", 0, "STRING", "select[FEATURE] rusage[mem=4GB] span[hosts=1]"},
    {"w", 0, "EXPRESSION", "wait for other jobs: done(12) && ended(name)"},
    {"W", 0, "[H:]M", "time limit"},
    {"x", 0, "", "take every CPU and GPU of each host"},
    {"XF", 0, "", "forward the X display; implies -I"},
    alias("IX", "XF"),
    ignored("a", "X"),
    ignored("alloc_flags", "X"),
    ignored("app", "X"),
    ignored("ar"),
    ignored("B"),
    ignored("c", "X"),
    ignored("C", "X"),
    ignored("clusters", "X"),
    ignored("cn_cu", "X"),
    ignored("core_isolation", "X"),
    ignored("csm", "X"),
    ignored("D", "X"),
    ignored("E", "X"),
    ignored("Ep", "X"),
    ignored("ext", "X"),
    ignored("data", "X"),
    ignored("f", "X"),
    ignored("F", "X"),
    ignored("freq", "X"),
    ignored("ln_slots", "X"),
    ignored("s", "X"),
    ignored("g", "X"),
    ignored("G", "X"),
    ignored("hl"),
    ignored("jsm", "X"),
    ignored("k", "X"),
    ignored("Lp", "X"),
    ignored("N"),
    ignored("Ne"),
    ignored("network", "X"),
    ignored("outdir", "X"),
    ignored("p", "X"),
    ignored("Q", "X"),
    ignored("S", "X"),
    ignored("sla", "X"),
    ignored("sp", "X"),
    ignored("t", "X"),
    ignored("T", "X"),
    ignored("ti"),
    ignored("u", "X"),
    ignored("U", "X"),
    ignored("ul"),
    ignored("v", "X"),
    ignored("wa", "X"),
    ignored("We", "X"),
    ignored("wt", "X"),
    ignored("tty"),
});

constexpr auto kBjobsOptions = std::to_array<Option>({
    {"a", 0, "", "add the jobs that finished in the last hour"},
    {"d", 0, "", "only the jobs that finished in the last hour"},
    {"J", 0, "NAME", "only jobs with this name"},
    {"noheader", 0, "", "leave out the header"},
    {"o", 0, "FIELDS", "the columns: \"jobid stat job_name:20 delimiter=','\""},
    {"p", 0, "", "only pending jobs, with the reason"},
    {"P", 0, "PROJECT", "only this project's jobs"},
    {"q", 0, "QUEUE", "only jobs in this queue"},
    {"r", 0, "", "only running jobs"},
    {"u", 0, "USER|all", "whose jobs (default: your own)"},
    {"w", 0, "", "cut nothing short"},
    refused("A", "", "'berth show JOB' counts an array's tasks"),
    refused("W", "", "'berth show JOB' describes a job"),
    refused("json", "", "'berth queue --json' lists jobs as JSON"),
    refused("l", "", "'berth show JOB' describes a job"),
});

constexpr auto kBkillOptions = std::to_array<Option>({
    {"J", 0, "NAME", "the newest job with this name; all of them with job 0"},
    {"q", 0, "QUEUE", "the same, by queue"},
    {"s", 0, "SIGNAL", "send this signal in place of cancelling"},
    {"u", 0, "USER|all", "whose jobs (default: your own)"},
    ignored("b"),
    ignored("d"),
    ignored("r"),
});

constexpr auto kBlaunchOptions = std::to_array<Option>({
    {"n", 0, "", "do not pass standard input on"},
    {"no-shell", 0, "", "run the command as it is, without a shell"},
    {"u", 0, "FILE", "a task for each host that the file lists"},
    {"use-login-shell", 0, "", "run the shell's start-up files first"},
    {"z", 0, "HOSTS", "a task for each of these hosts"},
    ignored("l", "X"),
    ignored("o", "X"),
    ignored("p", "X"),
    ignored("q"),
    ignored("T"),
    ignored("x"),
});

}  // namespace

const Grammar& blaunch_grammar() {
    static constexpr Grammar kGrammar{
        .command = "blaunch",
        .operands = "[HOST] COMMAND [ARGUMENT...]",
        .summary =
            "Run a command on hosts of this job. With none named, run it once for each slot.",
        .style = Style::words,
        .options = kBlaunchOptions,
        .shared_options = kHelpOptions,
        .operands_end_options = true,
        .examples = "blaunch hostname\nblaunch -z 'gpu1 gpu2' nvidia-smi",
    };
    return kGrammar;
}

const Grammar& bsub_grammar() {
    static constexpr Grammar kGrammar{
        .command = "bsub",
        .operands = "[SCRIPT | COMMAND [ARGUMENT...]]",
        .summary =
            "Queue an LSF job on berth. Without operands, read the script from standard input.",
        .style = Style::words,
        .options = kBsubOptions,
        .shared_options = kHelpOptions,
        .operands_end_options = true,
        .examples = "bsub < train.lsf\nbsub -gpu num=1 -W 30 -o train.%J.out python train.py",
    };
    return kGrammar;
}

const Grammar& bjobs_grammar() {
    static constexpr Grammar kGrammar{
        .command = "bjobs",
        .operands = "[JOB...]",
        .summary = "List berth's jobs as LSF does.",
        .style = Style::words,
        .options = kBjobsOptions,
        .shared_options = kHelpOptions,
        .examples = "bjobs -a\nbjobs -noheader -o 'jobid stat' 12",
    };
    return kGrammar;
}

const Grammar& bkill_grammar() {
    static constexpr Grammar kGrammar{
        .command = "bkill",
        .operands = "[JOB... | 0]",
        .summary = "Cancel or signal berth's jobs as LSF does. Job 0 means all that match.",
        .style = Style::words,
        .options = kBkillOptions,
        .shared_options = kHelpOptions,
        .examples = "bkill 12 '13[4]'\nbkill -J sweep 0",
    };
    return kGrammar;
}

}  // namespace berth::lsf
