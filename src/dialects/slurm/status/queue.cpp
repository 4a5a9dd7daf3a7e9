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
    {"clusters", 'M', "LIST", "do nothing unless this cluster is among these"},
    {"me", 0, "", "only your own jobs"},
    {"name", 'n', "LIST", "only jobs with these names"},
    {"nodelist", 'w', "HOSTS", "only jobs on these nodes"},
    {"partition", 'p', "LIST", "only jobs in these queues"},
    {"qos", 'q', "LIST", "only jobs with these qualities of service"},
    recent({"reservation", 'R', "NAME", "only jobs of this reservation"}),
    {"states", 't', "LIST", "only jobs in these states, or 'all'"},
    {"user", 'u', "LIST", "only these users' jobs"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("users", "user"),
    alias("usage", "help"),
    alias("cluster", "clusters"),
    ignored("verbose", "", 'v'),
});

constexpr auto kSqueueOptions = std::to_array<Option>({
    {"array", 'r', "", "a line for each task of an array"},
    recent({"expand-patterns", 0, "", "give the names of output files in full, as is done anyway"}),
    {"format", 'o', "FORMAT", "the columns, by letter: '%.18i %9P %j'"},
    {"Format", 'O', "FIELDS", "the columns, by name: JobID,State:12"},
    {"iterate", 'i', "SECONDS", "list again and again, this far apart"},
    {"jobs", 'j', "[LIST]", "only these jobs"},
    {"json", 0, "[PARSER]", "print JSON, as Slurm 25.11 does"},
    recent({"licenses", 'L', "LIST", "only jobs that ask for any of these licences"}),
    {"long", 'l', "", "add the time limit, and spell out the state"},
    {"noheader", 'h', "", "leave out the header"},
    {"noconvert", 0, "", "give memory in M"},
    recent({"notme", 0, "", "only other users' jobs"}),
    {"only-job-state", 0, "", "only the id and the state"},
    {"priority", 'P', "", "a line for each queue that a job waits in"},
    recent({"running-over", 0, "TIME", "only jobs that have run for longer"}),
    recent({"running-under", 0, "TIME", "only jobs that have run for less long"}),
    {"sort", 'S', "LETTERS", "sort by these columns; a minus reverses: P,-M"},
    {"start", 0, "", "only pending jobs, with when they are due to start"},
    {"steps", 's', "[LIST]", "list the steps that are running, or these"},
    ignored("all", "", 'a'),
    ignored("local"),
    recent(ignored("federation")),
    recent(ignored("hide")),
    recent(ignored("sibling")),
    recent(refused("yaml", "[X]", "use --json")),
});

constexpr auto kScancelOptions = std::to_array<Option>({
    {"batch", 'b', "", "send the signal to the script alone"},
    {"full", 'f', "", "send the signal to every process of the job"},
    {"interactive", 'i', "", "ask about each job"},
    {"signal", 's', "SIGNAL", "send this to the job's steps in place of cancelling"},
    alias("jobname", "name"),
    ignored("quiet", "", 'Q'),
    recent(ignored("ctld")),
    recent(ignored("hurry", "", 'H')),
    recent(refused("admin-comment", "X", "leave it out; 'berth events' says who cancelled a job")),
    recent(refused("cron", "", "leave it out, since berth has no scrontab", 'c')),
    recent(refused("sibling", "X", "leave it out, since berth has no federations")),
    recent(refused("wckey", "X", "choose the jobs by --account or --name")),
});

JobFilter common_filter(const Settings& settings, const std::string& me) {
    return {.users = settings.has("me") ? Strings{me} : settings.list("user"),
            .names = settings.list("name"),
            .queues = settings.list("partition"),
            .accounts = settings.list("account")};
}

// The choices among jobs that a JobFilter cannot express.
class Selection {
public:
    Selection(const Settings& settings, const Viewpoint& from)
        : from_(from),
          states_(parse_states(settings.list("states"))),
          nodes_(settings.read("nodelist", expand_hosts)),
          qos_(settings.list("qos")),
          reservations_(settings.list("reservation")),
          is_for_others_(settings.has_if_known("notme")) {
        if (states_.empty() && settings.has_if_known("start")) states_ = {"PENDING"};
        if (settings.knows("licenses")) licenses_ = settings.list("licenses");
        if (settings.knows("running-over")) {
            longer_than_ = settings.read("running-over", parse_time_limit);
            shorter_than_ = settings.read("running-under", parse_time_limit);
        }
    }

    bool has(const JobView& view) const {
        const Job& job = view.job;
        if (states_.empty() ? job.finished() : !is_among(state_name(job).name, states_))
            return false;
        return (!nodes_ || runs_on_any(job, *nodes_)) &&
               (qos_.empty() || is_among(qos_of(view.spec()), qos_)) &&
               (reservations_.empty() || is_among(view.spec().reservation, reservations_)) &&
               (!is_for_others_ || view.submission->owner.uid != from_.uid) && has_run_time(job) &&
               has_license(view.spec().resources);
    }

private:
    bool has_license(const Resources& resources) const {
        return licenses_.empty() || std::ranges::any_of(licenses_, [&](const std::string& name) {
                   return resources.licenses.contains(lower(name));
               });
    }

    bool has_run_time(const Job& job) const {
        if (!longer_than_ && !shorter_than_) return true;
        const Seconds elapsed = job.elapsed(from_.now);
        return job.on_node() && (!longer_than_ || elapsed > *longer_than_) &&
               (!shorter_than_ || elapsed < *shorter_than_);
    }

    const Viewpoint& from_;
    Strings states_;
    std::optional<Strings> nodes_;
    Strings qos_;
    Strings reservations_;
    Strings licenses_;
    bool is_for_others_;
    std::optional<Seconds> longer_than_;
    std::optional<Seconds> shorter_than_;
};

// An empty variable in `scancel --me -n "$NAME"` must not cancel everything.
void refuse_empty_choices(const Settings& settings) {
    for (const char* name :
         {"account", "name", "nodelist", "partition", "qos", "reservation", "states", "user"}) {
        if (settings.has(name) && settings.list(name).empty())
            fail(Code::bad_value, "No job identification provided");
    }
}

}  // namespace

std::vector<JobRef> parse_jobs(std::string_view list, std::string_view complaint) {
    return jobs_of(parse_steps(list, complaint));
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

std::vector<StepRef> squeue_operands(const CommandLine& line) {
    if (!line.operands.empty() && line.settings.last_of({"jobs", "steps"}) == nullptr)
        fail(Code::bad_value, "Unrecognized option: " + line.operands.front());

    Strings lists = line.operands;
    for (const auto& setting : line.settings.all()) {
        if (is_among(setting.option->name, {"jobs", "steps"})) lists.push_back(setting.value);
    }
    return parse_steps(join(lists, ","), "Invalid job id: ");
}

JobFilter squeue_filter(const CommandLine& line, const std::string& me, Instant now) {
    JobFilter filter = common_filter(line.settings, me);
    filter.jobs = jobs_of(squeue_operands(line));
    if (line.settings.has("states")) filter.finished_since = now - kMinJobAge;
    return filter;
}

std::vector<const JobView*> squeue_selection(const std::vector<JobView>& jobs,
                                             const Settings& settings, const Viewpoint& from) {
    const Selection selection(settings, from);
    std::vector<const JobView*> views;
    for (const bool pending : {true, false}) {
        for (const JobView& view : jobs) {
            if ((view.job.state == JobState::pending) == pending && selection.has(view))
                views.push_back(&view);
        }
    }
    return views;
}

bool needs_selection(const Settings& settings) {
    return std::ranges::any_of(
        Strings{"states", "nodelist", "qos", "reservation", "notme", "running-over",
                "running-under", "start", "licenses"},
        [&](const std::string& name) { return settings.has_if_known(name); });
}

ActRequest scancel_request(const CommandLine& line, const std::string& me) {
    const Settings& settings = line.settings;
    ActRequest request{.filter = common_filter(settings, me)};
    JobFilter& filter = request.filter;
    for (const std::string& operand : line.operands) {
        const std::vector<JobRef> jobs = parse_jobs(operand, "Invalid job id ");
        if (jobs.empty()) fail(Code::bad_value, "Invalid job id " + operand);
        filter.jobs.insert(filter.jobs.end(), jobs.begin(), jobs.end());
    }
    refuse_empty_choices(settings);
    if (filter.jobs.empty() && filter.users.empty() && filter.names.empty() &&
        filter.queues.empty() && filter.accounts.empty() && !needs_selection(settings)) {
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
