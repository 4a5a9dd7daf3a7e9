#include "dialect/slurm/queue.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/signals.h"
#include "dialect/slurm/slurm.h"

namespace berth::slurm {
namespace {

constexpr Seconds kMinJobAge{300};

constexpr auto kFilterOptions = std::to_array<Option>({
    {"account", 'A', "LIST", "only jobs of these accounts"},
    {"me", 0, "", "only your own jobs"},
    {"name", 'n', "LIST", "only jobs with these names"},
    {"partition", 'p', "LIST", "only jobs in these queues"},
    {"states", 't', "LIST", "only jobs in these states, or 'all'"},
    {"user", 'u', "LIST", "only these users' jobs"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("jobname", "name"),
    alias("users", "user"),
    alias("usage", "help"),
    ignored("clusters", "X", 'M'),
    ignored("verbose", "", 'v'),
});

constexpr auto kSqueueOptions = std::to_array<Option>({
    {"array", 'r', "", "a line for each task of an array"},
    {"format", 'o', "FORMAT", "the columns, by letter: '%.18i %9P %j'"},
    {"Format", 'O', "FIELDS", "the columns, by name: JobID,State:12"},
    {"jobs", 'j', "[LIST]", "only these jobs"},
    {"long", 'l', "", "add the time limit, and spell out the state"},
    {"noheader", 'h', "", "leave out the header"},
    ignored("all", "", 'a'),
    ignored("noconvert"),
    ignored("sort", "X", 'S'),
    refused("nodelist", "X", "'berth nodes' shows which jobs hold each GPU", 'w'),
    refused("start", "", "berth does not estimate start times"),
});

constexpr auto kScancelOptions = std::to_array<Option>({
    {"batch", 'b', "", "send the signal to the script alone"},
    {"full", 'f', "", "send the signal to every process of the job"},
    {"signal", 's', "SIGNAL", "send this to the job's steps in place of cancelling"},
    ignored("quiet", "", 'Q'),
});

constexpr auto kStates = std::to_array<StateName>({
    {JobState::pending, "PENDING", "PD"},
    {JobState::running, "RUNNING", "R"},
    {JobState::stopping, "COMPLETING", "CG"},
    {JobState::completed, "COMPLETED", "CD"},
    {JobState::failed, "FAILED", "F"},
    {JobState::cancelled, "CANCELLED", "CA"},
    {JobState::timed_out, "TIMEOUT", "TO"},
    {JobState::node_failed, "NODE_FAIL", "NF"},
    {JobState::out_of_memory, "OUT_OF_MEMORY", "OOM"},
});

// States that Slurm has, and that no job here is ever in.
bool is_unused_state(const std::string& word) {
    return is_among(word,
                    items("SUSPENDED S PREEMPTED PR BOOT_FAIL BF DEADLINE DL "
                          "CONFIGURING CF RESIZING RS REQUEUED RQ REQUEUE_HOLD RH SIGNALING SI "
                          "SPECIAL_EXIT SE STAGE_OUT SO STOPPED ST",
                          " "));
}

std::vector<JobState> parse_states(const Strings& words) {
    std::vector<JobState> states;
    for (const auto& typed : words) {
        const std::string word = upper(typed);
        const std::size_t before = states.size();
        for (const auto& [state, name, code] : kStates) {
            if (word == "ALL" || word == name || word == code) states.push_back(state);
        }
        if (states.size() == before && !is_unused_state(word)) {
            fail(Code::bad_value, "Invalid job state specified: " + typed);
        }
    }
    return states;
}

JobFilter common_filter(const Settings& settings, const std::string& me) {
    JobFilter filter{.users = settings.has("me") ? Strings{me} : settings.list("user"),
                     .names = settings.list("name"),
                     .queues = settings.list("partition"),
                     .accounts = settings.list("account")};
    if (settings.has("states")) filter.states = parse_states(settings.list("states"));
    return filter;
}

// Cuts at commas, except those inside an array's brackets.
void add_jobs(std::string_view list, std::string_view complaint, JobFilter& filter) {
    std::string id;
    for (const auto& part : items(list, ", ")) {
        id += part;
        if (contains(id, "[") && !contains(id, "]")) {
            id += ',';
            continue;
        }
        const auto job = JobRef::parse(id);
        if (!job) break;
        filter.jobs.push_back(*job);
        id.clear();
    }
    if (!id.empty()) fail(Code::bad_value, formatted("{}{}", complaint, id));
}

}  // namespace

const Grammar& squeue_grammar() {
    static constexpr Grammar kGrammar{
        .command = "squeue",
        .summary = "List berth's jobs as Slurm does.",
        .options = kSqueueOptions,
        .shared_options = kFilterOptions,
        .examples = "squeue --me\nsqueue -h -j 12 -o '%i %T'",
    };
    return kGrammar;
}

const Grammar& scancel_grammar() {
    static constexpr Grammar kGrammar{
        .command = "scancel",
        .operands = "[JOB...]",
        .summary = "Cancel or signal berth's jobs as Slurm does.",
        .options = kScancelOptions,
        .shared_options = kFilterOptions,
        .examples = "scancel 12 13_4\nscancel --me --state=pending",
    };
    return kGrammar;
}

const StateName& state_name(JobState state) {
    const auto* found = std::ranges::find(kStates, state, &StateName::state);
    return found == kStates.end() ? state_name(JobState::failed) : *found;
}

JobFilter squeue_filter(const CommandLine& line, const std::string& me, Instant now) {
    JobFilter filter = common_filter(line.settings, me);
    if (!line.operands.empty() && !line.settings.has("jobs")) {
        fail(Code::bad_value, "Unrecognized option: " + line.operands.front());
    }
    for (const auto& setting : line.settings.all()) {
        if (setting.option->name == "jobs") add_jobs(setting.value, "Invalid job id: ", filter);
    }
    for (const auto& operand : line.operands) add_jobs(operand, "Invalid job id: ", filter);
    if (line.settings.has("states")) filter.finished_since = now - kMinJobAge;
    // A job that is named but in another state must not look unknown, so is_listed() sees to
    // states.
    filter.states.clear();
    return filter;
}

bool is_listed(const JobView& view, const Settings& settings) {
    if (!settings.has("states")) return !view.job.finished();
    const auto states = parse_states(settings.list("states"));
    return std::ranges::find(states, view.job.state) != states.end();
}

ActRequest scancel_request(const CommandLine& line, const std::string& me) {
    const Settings& settings = line.settings;
    ActRequest request{.filter = common_filter(settings, me)};
    JobFilter& filter = request.filter;
    for (const auto& operand : line.operands) add_jobs(operand, "Invalid job id ", filter);
    // An empty variable in `scancel -n "$NAME"` must not cancel everything.
    if (filter.jobs.empty() && filter.users.empty() && filter.names.empty() &&
        filter.queues.empty() && filter.accounts.empty() && filter.states.empty()) {
        fail(Code::bad_value, "No job identification provided");
    }
    if (settings.has("states") && filter.states.empty()) filter.states = {JobState::completed};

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
    if (error.code == Code::denied && !error.subject.empty()) {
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
