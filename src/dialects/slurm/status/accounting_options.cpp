// The options of sacct, sstat, sacctmgr and sshare, and the jobs that they choose.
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
    {"allocations", 'X', "", "leave out the lines of batch scripts"},
    {"allusers", 'a', "", "everyone's jobs"},
    {"brief", 'b', "", "only the id, the state and the exit code"},
    {"delimiter", 0, "TEXT", "use this in place of the bar"},
    {"duplicates", 'D', "", "list every run of a job that was requeued"},
    {"endtime", 'E', "TIME", "only jobs from before this time"},
    {"format", 'o', "FIELDS", "the columns: JobID,State%20"},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "LIST", "only these jobs, however old"},
    {"long", 'l', "", "more columns"},
    {"name", 0, "LIST", "only jobs with these names"},
    {"noconvert", 0, "", "give requested memory in M"},
    {"nodelist", 'N', "HOSTS", "only jobs that ran on these nodes"},
    {"partition", 'r', "LIST", "only jobs in these queues"},
    {"starttime", 'S', "TIME", "only jobs from after this time (default: midnight)"},
    {"state", 's', "LIST", "only jobs in these states"},
    {"units", 0, "K|M|G|T", "the unit of memory"},
    {"user", 'u', "LIST", "only these users' jobs (default: your own)"},
    alias("fields", "format"),
    alias("uid", "user"),
    alias("cluster", "clusters"),
    ignored("allclusters", "", 'L'),
    ignored("clusters", "X", 'M'),
    ignored("local"),
    ignored("truncate", "", 'T'),
    refused("batch-script", "", "a running job has it in $BERTH_JOB_FOLDER", 'B'),
    refused("json", "", "'berth queue --all --json' lists jobs as JSON"),
    refused("qos", "X", "add the column with -o, and use grep", 'q'),
});

constexpr auto kSstatOptions = std::to_array<Option>({
    {"format", 'o', "FIELDS", "the columns: JobID,AveCPU,MaxRSS"},
    {"helpformat", 'e', "", "list the fields"},
    {"jobs", 'j', "LIST", "the jobs"},
    alias("fields", "format"),
    ignored("allsteps", "", 'a'),
    ignored("noconvert"),
    refused("pidformat", "", "run ps in: berth shell JOB", 'i'),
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
    ignored("clusters", "X", 'M'),
});

Instant start_of_day(Instant now, bool of_year) {
    std::tm calendar = local_calendar(now);
    calendar.tm_hour = calendar.tm_min = calendar.tm_sec = 0;
    if (of_year) {
        calendar.tm_mon = 0;
        calendar.tm_mday = 1;
    }
    return from_local_calendar(calendar);
}

// A time with no date is today's, and a date with no year is this year's, where --begin would take
// the next.
Instant parse_past(std::string_view typed, Instant now) {
    const std::string text = lower(typed);
    try {
        if (text.starts_with("now-"))
            return now - (parse_begin("now+" + text.substr(4), now) - now);
        if (text.starts_with("now") || text == "tomorrow") return parse_begin(text, now);
        return parse_begin(text == "midnight" ? "today" : text,
                           start_of_day(now, contains(text, "/")));
    } catch (const Failure&) {
        fail(Code::bad_value, in_quotes(typed) + " is not a time",
             "write it like 14:00, now-2days or 2027-01-30T09:00");
    }
}

struct Period {
    Instant from;
    Instant until;
};

Period period_of(const Settings& settings, Instant now) {
    const auto moment = [&](std::string_view text) { return parse_past(text, now); };
    Instant usual = settings.has("state") ? now : start_of_day(now, false);
    if (settings.has("jobs")) usual = {};
    // Times are given to the second, so the whole of the last one counts.
    const auto until = settings.read("endtime", moment);
    return {settings.read("starttime", moment).value_or(usual),
            until ? *until + Millis{999} : Instant::max()};
}

bool was_in_state(const JobView& view, const std::string& state, const Period& period,
                  bool looks_back) {
    const Job& job = view.job;
    const Instant ended = job.outcome ? job.outcome->at : Instant::max();
    if (looks_back && state == "PENDING") return job.attempt.started.value_or(ended) >= period.from;
    if (looks_back && state == "RUNNING")
        return job.attempt.started && *job.attempt.started <= period.until;
    const std::string_view present =
        job.state == JobState::stopping ? "CANCELLED" : state_name(job).name;
    return state == present && (!job.finished() || ended <= period.until);
}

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

const Grammar kSshare{
    .command = "sshare",
    .summary = "List your accounts as Slurm does. berth keeps no shares.",
    .options = kSshareOptions,
    .shared_options = kRuledOptions,
    .examples = "sshare -U",
};

JobFilter sacct_filter(const CommandLine& line, const Viewpoint& from) {
    const Settings& settings = line.settings;
    if (!line.operands.empty())
        fail(Code::bad_value, "Unknown arguments: " + join(line.operands, " "));
    JobFilter filter{.users = settings.list("user"),
                     .names = settings.list("name"),
                     .queues = settings.list("partition"),
                     .accounts = settings.list("accounts"),
                     .finished_since = period_of(settings, from.now).from};
    settings.each("jobs", [&](std::string_view list, const Setting&) {
        std::ranges::copy(parse_jobs(list, "Bad job/step specified: "),
                          std::back_inserter(filter.jobs));
    });
    const bool everyones = from.uid == 0 || settings.has("allusers") || settings.has("jobs");
    if (filter.users.empty() && !everyones) filter.users = {std::to_string(from.uid)};
    return filter;
}

std::vector<JobView> sacct_selection(std::vector<JobView> jobs, const Settings& settings,
                                     Instant now) {
    const Period period = period_of(settings, now);
    const Strings states = parse_states(settings.list("state"));
    const auto nodes = settings.read("nodelist", expand_hosts);
    const bool looks_back = settings.has("starttime");
    if (settings.has("duplicates")) jobs = with_earlier_runs(std::move(jobs));
    std::erase_if(jobs, [&](const JobView& view) {
        const auto was_in = [&](const std::string& state) {
            return was_in_state(view, state, period, looks_back);
        };
        return view.submission->submitted > period.until ||
               (view.job.outcome && view.job.outcome->at < period.from) ||
               (nodes && !runs_on_any(view.job, *nodes)) ||
               (!states.empty() && std::ranges::none_of(states, was_in));
    });
    return jobs;
}

std::vector<JobRef> sstat_jobs(const CommandLine& line) {
    Strings lists = line.operands;
    line.settings.each("jobs",
                       [&](std::string_view list, const Setting&) { lists.emplace_back(list); });
    auto jobs = parse_jobs(join(lists, ","), "Bad job/step specified: ");
    if (jobs.empty() && !line.settings.has("helpformat"))
        fail(Code::bad_value, "You didn't give me any jobs to stat.");
    return jobs;
}

}  // namespace berth::slurm
