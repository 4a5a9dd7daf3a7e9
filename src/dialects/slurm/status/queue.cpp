#include "dialects/slurm/status/queue.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "base/signal_names.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::slurm {
namespace {

constexpr auto kFilterOptions = std::to_array<Option>({
    {"account", 'A', "LIST", "only jobs of these accounts"},
    {"me", 0, "", "only your own jobs"},
    {"name", 'n', "LIST", "only jobs with these names"},
    {"nodelist", 'w', "HOSTS", "only jobs on these nodes"},
    {"partition", 'p', "LIST", "only jobs in these queues"},
    {"states", 't', "LIST", "only jobs in these states, or 'all'"},
    {"user", 'u', "LIST", "only these users' jobs"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("users", "user"),
    alias("usage", "help"),
    alias("cluster", "clusters"),
    ignored("clusters", "X", 'M'),
    ignored("qos", "X", 'q'),
    ignored("verbose", "", 'v'),
});

constexpr auto kSqueueOptions = std::to_array<Option>({
    {"array", 'r', "", "a line for each task of an array"},
    {"format", 'o', "FORMAT", "the columns, by letter: '%.18i %9P %j'"},
    {"Format", 'O', "FIELDS", "the columns, by name: JobID,State:12"},
    {"jobs", 'j', "[LIST]", "only these jobs"},
    {"long", 'l', "", "add the time limit, and spell out the state"},
    {"noheader", 'h', "", "leave out the header"},
    {"noconvert", 0, "", "give memory in M"},
    {"only-job-state", 0, "", "only the id and the state"},
    {"sort", 'S', "LETTERS", "sort by these columns; a minus reverses: P,-M"},
    {"start", 0, "", "only pending jobs, with when they are due to start"},
    ignored("all", "", 'a'),
    ignored("local"),
    ignored("priority", "", 'P'),
    refused("iterate", "X", "run it under watch", 'i'),
    refused("json", "", "'berth queue --json' lists jobs as JSON"),
    refused("steps", "[X]", "a step that must wait says which are running", 's'),
});

constexpr auto kScancelOptions = std::to_array<Option>({
    {"batch", 'b', "", "send the signal to the script alone"},
    {"full", 'f', "", "send the signal to every process of the job"},
    {"signal", 's', "SIGNAL", "send this to the job's steps in place of cancelling"},
    alias("jobname", "name"),
    ignored("quiet", "", 'Q'),
    refused("interactive", "", "list the jobs first, with squeue", 'i'),
});

JobFilter common_filter(const Settings& settings, const std::string& me) {
    return {.users = settings.has("me") ? Strings{me} : settings.list("user"),
            .names = settings.list("name"),
            .queues = settings.list("partition"),
            .accounts = settings.list("account")};
}

}  // namespace

// Cuts at commas, except those inside an array's brackets.
std::vector<JobRef> parse_jobs(std::string_view list, std::string_view complaint) {
    std::vector<JobRef> jobs;
    std::string id;
    for (const auto& part : items(list, ", ")) {
        id += part;
        if (contains(id, "[") && !contains(id, "]")) {
            id += ',';
            continue;
        }
        const auto job = JobRef::parse(id);
        if (!job) break;
        jobs.push_back(*job);
        id.clear();
    }
    if (!id.empty()) fail(Code::bad_value, formatted("{}{}", complaint, id));
    return jobs;
}

const Grammar kSqueue{
    .command = "squeue",
    .summary = "List berth's jobs as Slurm does.",
    .options = kSqueueOptions,
    .shared_options = kFilterOptions,
    .examples = "squeue --me\nsqueue -h -j 12 -o '%i %T'",
};

const Grammar kScancel{
    .command = "scancel",
    .operands = "[JOB...]",
    .summary = "Cancel or signal berth's jobs as Slurm does.",
    .options = kScancelOptions,
    .shared_options = kFilterOptions,
    .examples = "scancel 12 13_4\nscancel --me --state=pending",
};

JobFilter squeue_filter(const CommandLine& line, const std::string& me, Instant now) {
    JobFilter filter = common_filter(line.settings, me);
    if (!line.operands.empty() && !line.settings.has("jobs")) {
        fail(Code::bad_value, "Unrecognized option: " + line.operands.front());
    }

    Strings lists = line.operands;
    for (const auto& setting : line.settings.all()) {
        if (setting.option->name == "jobs") lists.push_back(setting.value);
    }
    filter.jobs = parse_jobs(join(lists, ","), "Invalid job id: ");
    if (line.settings.has("states")) filter.finished_since = now - kMinJobAge;
    return filter;
}

std::vector<const JobView*> squeue_selection(const std::vector<JobView>& jobs,
                                             const Settings& settings) {
    Strings states = parse_states(settings.list("states"));
    const bool only_pending = settings.has_if_known("start");
    if (states.empty() && only_pending) states = {"PENDING"};
    const auto nodes = settings.read("nodelist", expand_hosts);

    std::vector<const JobView*> views;
    for (const bool pending : {true, false}) {
        for (const JobView& view : jobs) {
            const Job& job = view.job;
            if ((job.state == JobState::pending) != pending || (nodes && !runs_on_any(job, *nodes)))
                continue;
            if (states.empty() ? !job.finished() : is_among(state_name(job).name, states))
                views.push_back(&view);
        }
    }
    return views;
}

bool scancel_needs_selection(const Settings& settings) {
    return !settings.list("states").empty() || !settings.list("nodelist").empty();
}

ActRequest scancel_request(const CommandLine& line, const std::string& me) {
    const Settings& settings = line.settings;
    ActRequest request{.filter = common_filter(settings, me)};
    JobFilter& filter = request.filter;
    filter.jobs = parse_jobs(join(line.operands, ","), "Invalid job id ");
    // An empty variable in `scancel -n "$NAME"` must not cancel everything.
    if (filter.jobs.empty() && filter.users.empty() && filter.names.empty() &&
        filter.queues.empty() && filter.accounts.empty() && !scancel_needs_selection(settings)) {
        fail(Code::bad_value, "No job identification provided");
    }
    // The controller checks the state again, so that a job that starts in the meantime is spared.
    if (parse_states(settings.list("states")) == Strings{"PENDING"})
        filter.states = {JobState::pending};

    request.signal = settings.read("signal", parse_signal).value_or(SIGKILL);
    if (request.signal != SIGKILL) request.verb = Verb::signal;
    if (!settings.has("full"))
        request.target = settings.has("batch") ? SignalTarget::script : SignalTarget::steps;
    return request;
}

Refusal queue_refusal(std::string_view command, const Error& error) {
    if (error.code == Code::unknown_option || error.code == Code::ambiguous_option)
        return refusal(command, error);
    if (error.code == Code::no_such_job)
        return {"slurm_load_jobs error: Invalid job id specified\n"};
    if (command == "scancel" && error.code == Code::denied && !error.subject.empty()) {
        return {formatted("scancel: error: Kill job error on job id {}: Access/permission denied\n",
                          error.subject),
                210};
    }
    if (error.code == Code::unreachable) {
        return {"slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n"};
    }
    if (error.code != Code::bad_value || !error.fix.empty()) return {};
    return {formatted("{}: error: {}\n", command, printable(error.message))};
}

}  // namespace berth::slurm
