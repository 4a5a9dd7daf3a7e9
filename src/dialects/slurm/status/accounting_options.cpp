// The options of sacct, sstat, sacctmgr, sshare and sreport.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"
#include "model/runs.h"

namespace berth::slurm {
namespace {

constexpr auto kRuledOptions = std::to_array<Option>({
    {"noheader", 'n', "", "leave out the header"},
    {"parsable", 'p', "", "end each value with a bar"},
    {"parsable2", 'P', "", "put a bar between values"},
    {"help", 'h', "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("usage", "help"),
    ignored("verbose", "", 'v'),
});

constexpr auto kSacctOptions = std::to_array<Option>({
    {"accounts", 'A', "LIST", "only jobs of these accounts"},
    {"allclusters", 'L', "", "jobs of every cluster, which is this one"},
    {"allocations", 'X', "", "leave out the lines of scripts and steps"},
    {"allusers", 'a', "", "everyone's jobs"},
    recent({"array", 0, "", "a line for each waiting task of an array"}),
    {"batch-script", 'B', "", "print the scripts of the jobs that -j names"},
    {"brief", 'b', "", "only the id, the state and the exit code"},
    {"clusters", 'M', "LIST", "do nothing unless this cluster is among these"},
    recent({"constraints", 'C', "LIST", "only jobs that asked for all these features"}),
    {"delimiter", 0, "TEXT", "use this in place of the bar"},
    {"duplicates", 'D', "", "list every run of a job that was requeued"},
    {"endtime", 'E', "TIME", "only jobs from before this time"},
    recent({"env-vars", 0, "", "print the variables of the jobs that -j names"}),
    recent({"expand-patterns", 0, "", "give the names of output files in full, as is done anyway"}),
    {"format", 'o', "FIELDS", "the columns: JobID,State%20"},
    recent({"group", 'g', "LIST", "only jobs of these groups"}),
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "LIST", "only these jobs or steps, however old"},
    {"json", 0, "[PARSER]", "print JSON, as Slurm 25.11 does"},
    {"long", 'l', "", "more columns"},
    {"name", 0, "LIST", "only jobs with these names"},
    recent({"ncpus", 'I', "N[-MAX]", "only jobs with this many CPUs"}),
    recent({"nnodes", 'i', "N[-MAX]", "only jobs with this many nodes"}),
    {"noconvert", 0, "", "give requested memory in M"},
    {"nodelist", 'N', "HOSTS", "only jobs that ran on these nodes"},
    {"partition", 'r', "LIST", "only jobs in these queues"},
    {"qos", 'q', "LIST", "only jobs with these qualities of service"},
    recent({"reason", 'R', "LIST", "only jobs that wait for these reasons"}),
    {"starttime", 'S', "TIME", "only jobs from after this time (default: midnight)"},
    {"state", 's', "LIST", "only jobs in these states"},
    recent({"timelimit-max", 'K', "TIME", "only jobs with at most this time limit"}),
    recent({"timelimit-min", 'k', "TIME", "only jobs with this limit; with -K, with at least it"}),
    {"truncate", 'T', "", "count only the time between -S and -E"},
    {"units", 0, "K|M|G|T", "the unit of memory"},
    {"user", 'u', "LIST", "only these users' jobs (default: your own)"},
    alias("fields", "format"),
    alias("gid", "group"),
    alias("uid", "user"),
    alias("cluster", "clusters"),
    ignored("local"),
    recent(ignored("federation")),
    recent(ignored("use-local-uid")),
    recent(ignored("whole-hetjob", "[X]")),
    recent(refused("associations", "X", "choose the jobs by --accounts and --user", 'x')),
    recent(refused("completion", "", "leave it out, since berth has only one record of jobs", 'c')),
    recent(refused("file", "X", "leave it out, since berth has only one record of jobs", 'f')),
    recent(refused("flags", "X", "leave it out, since berth keeps no such flags", 'F')),
    recent(refused("wckeys", "X", "choose the jobs by --accounts or --name", 'W')),
    recent(refused("yaml", "[X]", "use --json")),
});

constexpr auto kSstatOptions = std::to_array<Option>({
    {"allsteps", 'a', "", "list each running srun too, without figures of its own"},
    {"format", 'o', "FIELDS", "the columns: JobID,AveCPU,MaxRSS"},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "LIST", "the jobs"},
    {"noconvert", 0, "", "give memory in K, as is done anyway"},
    alias("fields", "format"),
    refused("pidformat", "", "run ps in: berth shell JOB", 'i'),
});

constexpr auto kSreportOptions = std::to_array<Option>({
    {"all_clusters", 'a', "", "every cluster, which is this one"},
    {"cluster", 'M', "LIST", "do nothing unless this cluster is among these"},
    {"time-format", 't', "UNIT", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer"},
    {"tres", 'T', "LIST", "what to count: cpu, mem, gres/gpu, gres/gpu:MODEL, billing or ALL"},
    ignored("federation"),
    ignored("local"),
    ignored("quiet", "", 'Q'),
});

constexpr auto kSacctmgrOptions = std::to_array<Option>({
    {"associations", 's', "", "a line for each account of a user"},
    ignored("immediate", "", 'i'),
    ignored("quiet", "", 'Q'),
    ignored("readonly", "", 'r'),
});

constexpr auto kSshareOptions = std::to_array<Option>({
    {"accounts", 'A', "LIST", "only these accounts"},
    {"format", 'o', "FIELDS", "the columns, such as Account,User,FairShare"},
    {"users", 'u', "LIST", "these users (default: you)"},
    {"Users", 'U', "", "only the users' lines"},
    {"all", 'a', "", "every user's lines"},
    {"long", 'l', "", "add LevelFS"},
    {"clusters", 'M', "LIST", "do nothing unless this cluster is among these"},
});

}  // namespace

const Grammar kSacct{
    .command = "sacct",
    .summary = "List berth's past and present jobs as Slurm's accounting does.",
    .options = kSacctOptions,
    .shared_options = kRuledOptions,
    .examples = "sacct -j 12 -o JobID,State,Elapsed,TotalCPU,MaxRSS\nsacct -X -S now-7days",
};

const Grammar kSstat{
    .command = "sstat",
    .operands = "[JOB...]",
    .summary = "Show what running jobs have used so far, each as a whole.",
    .options = kSstatOptions,
    .shared_options = kRuledOptions,
    .examples = "sstat -j 12 -o JobID,AveCPU,MaxRSS",
};

const Grammar kSacctmgr{
    .command = "sacctmgr",
    .operands = "show user|account|association|qos|cluster [NAME=VALUE...]",
    .summary = "List the site's accounts, and who may use them, as Slurm does.",
    .options = kSacctmgrOptions,
    .shared_options = kRuledOptions,
    .examples = "sacctmgr show association user=$USER format=account",
};

const Grammar kSreport{
    .command = "sreport",
    .operands = "REPORT [Start=DAY] [End=DAY] [Users=LIST] [Accounts=LIST] [Format=FIELDS]",
    .summary =
        "Sum up what was used, as Slurm does. Days are those of UTC. The reports:\n"
        "  cluster AccountUtilizationByUser\n"
        "  cluster UserUtilizationByAccount\n"
        "  cluster Utilization\n"
        "  user TopUsage [TopCount=N] [Group]",
    .options = kSreportOptions,
    .shared_options = kRuledOptions,
    .examples = "sreport -t Hours -T gres/gpu cluster AccountUtilizationByUser Start=2027-01-01",
};

const Grammar kSshare{
    .command = "sshare",
    .summary = "List your accounts as Slurm does. berth keeps no shares.",
    .options = kSshareOptions,
    .shared_options = kRuledOptions,
    .examples = "sshare -U",
};

}  // namespace berth::slurm
