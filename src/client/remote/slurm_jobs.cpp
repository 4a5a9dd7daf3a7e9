// Jobs, from squeue and sacct.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "client/remote/slurm.h"
#include "dialects/slurm/slurm.h"
#include "os/clock.h"

namespace berth::remote::slurm_text {
namespace {

constexpr std::string_view kQueueFields =
    "ArrayJobID,ArrayTaskID,JobID,Name,UserName,State,Reason,Partition,Account,QOS,NumNodes,"
    "NumCPUs,NumTasks,tres-alloc,"
    "tres-per-node,tres-per-job,tres-per-task,TimeLimit,SubmitTime,StartTime,EndTime,NodeList,exit_"
    "code,WorkDir,Command,"
    "STDOUT,STDERR,Comment,RestartCnt,Dependency";
constexpr std::string_view kAccountingFields =
    "JobID,JobIDRaw,JobName,User,State,ExitCode,Partition,Account,QOS,NNodes,ReqTRES,AllocTRES,"
    "Timelimit,Submit,Start,End,"
    "NodeList,WorkDir";

struct KnownReason {
    std::string_view reason;
    Wait wait;
    std::string_view meaning;
};

// The first entry whose name is part of Slurm's reason applies.
constexpr auto kKnownReasons = std::to_array<KnownReason>({
    {"JobHeldUser", Wait::held},
    {"JobHeldAdmin", Wait::held_by_operator},
    {"DependencyNeverSatisfied", Wait::dependency_never},
    {"Dependency", Wait::dependency},
    {"BeginTime", Wait::start_time},
    {"JobArrayTaskLimit", Wait::array_limit},
    {"Resources", Wait::resources},
    {"Priority", Wait::priority},
    {"ReqNodeNotAvail", Wait::foreign, "a node that it needs is down, drained or reserved"},
    {"PartitionTimeLimit", Wait::foreign,
     "it asks for more time than its queue allows, so it will never start"},
    {"PartitionNodeLimit", Wait::foreign, "its queue does not have or allow that many nodes"},
    {"PartitionConfig", Wait::foreign, "its queue cannot hold the request"},
    {"PartitionDown", Wait::foreign, "its queue is down"},
    {"PerJob", Wait::foreign, "it asks for more than one job may have, so it will never start"},
    {"QOS", Wait::foreign, "at a limit of its QOS"},
    {"Assoc", Wait::foreign, "at a limit of its user or account"},
    {"Reservation", Wait::foreign, "waiting for its reservation"},
    {"Licenses", Wait::foreign, "waiting for a licence"},
});

std::string given(const Record& record, std::string_view field) {
    const std::string value = variable(record, field);
    return is_among(value, {"(null)", "N/A", "n/a", "None assigned", "Unknown", "NONE"}) ? ""
                                                                                         : value;
}

std::optional<Instant> moment(const Record& record, std::string_view field) {
    const std::string text = given(record, field);
    if (const auto seconds = to_number(text)) return Instant{Seconds{*seconds}};
    return utc_time_in(text, "%Y-%m-%dT%H:%M:%S");
}

std::optional<Seconds> limit_in(const std::string& text) {
    return text.empty() || !is_digit(text[0]) ? std::nullopt
                                              : std::optional(slurm::parse_time_limit(text));
}

void read_tres(std::string_view tres, Listed& listed) {
    for (const auto& item : items(tres)) {
        const auto [name, amount, found] = cut(item, '=');
        if (name == "cpu") listed.cpus = count_in(amount);
        if (name == "mem") listed.memory = size_in(amount, SizeUnit::mib);
        if (name == "gres/gpu") listed.gpus = count_in(amount);
        if (name.starts_with("gres/gpu:")) listed.gpu_model = cut(name, ':').after;
    }
}

void read_state(const std::string& word, ExitStatus status, std::optional<Instant> start,
                std::optional<Instant> end, Listed& listed) {
    constexpr auto kEndings = std::to_array<std::pair<std::string_view, JobState>>({
        {"COMPLETED", JobState::completed},
        {"FAILED", JobState::failed},
        {"CANCELLED", JobState::cancelled},
        {"TIMEOUT", JobState::timed_out},
        {"DEADLINE", JobState::timed_out},
        {"OUT_OF_MEMORY", JobState::out_of_memory},
        {"NODE_FAIL", JobState::node_failed},
        {"BOOT_FAIL", JobState::node_failed},
        {"PREEMPTED", JobState::cancelled},
        {"REVOKED", JobState::cancelled},
    });
    if (word == "PENDING" || word.starts_with("REQUEUE") || word.starts_with("RESV_") ||
        word == "SPECIAL_EXIT") {
        listed.start = start;
        return;
    }

    if (!listed.hosts.empty()) listed.job.attempt.started = start;
    listed.job.state = JobState::running;
    if (word == "SUSPENDED" || word == "STOPPED")
        listed.job.attempt.suspension = Suspension::by_operator;
    for (const auto& [name, state] : kEndings) {
        if (word.starts_with(name)) listed.finish(state, status, end);
    }
    if (word == "PREEMPTED" && listed.job.outcome) listed.job.outcome->detail = "it was preempted";
}

void read_reason(const std::string& reason, const std::string& dependency, Listed& listed) {
    if (reason == "None") return;
    const auto* known = std::ranges::find_if(
        kKnownReasons, [&](const KnownReason& one) { return contains(reason, one.reason); });
    listed.wait = known == kKnownReasons.end() ? Wait::foreign : known->wait;
    const std::string_view meaning =
        known == kKnownReasons.end() || !known->meaning.empty() ? "" : explanation_of(listed.wait);
    listed.reason = formatted("{}{}{}Slurm says {}{}{}", meaning,
                              known == kKnownReasons.end() ? "" : known->meaning,
                              known == kKnownReasons.end() ? "" : "; ", reason,
                              dependency.empty() ? "" : " on ", dependency);
}

IndexSet tasks_in(std::string_view text) {
    const std::string_view indices = cut(trim(text, "[]"), '%').before;
    return indices.empty() || !is_digit(indices[0]) ? IndexSet{} : IndexSet::parse(indices);
}

// Without accounting, only the request names its GPUs.
void read_requested_gpus(const Record& record, Listed& listed) {
    for (const auto& [field, times] : {std::pair("tres-per-node", listed.nodes),
                                       {"tres-per-job", 1},
                                       {"tres-per-task", count_in(given(record, "NumTasks"))}}) {
        const DeclaredGpus gpus = gpus_in_gres(given(record, field));
        if (listed.gpus == 0) listed.gpus = gpus.count * times;
        if (listed.gpu_model.empty()) listed.gpu_model = gpus.model;
    }
}

// CODE:SIGNAL, where 125 as the signal stands for a lack of memory. Before 23.02, squeue prints the
// status as wait() gave it.
ExitStatus slurm_exit_status(const std::string& text) {
    constexpr int kOutOfMemory = 125;
    const auto [code, signal, has_signal] = cut(text, ':');
    if (!has_signal) return ExitStatus::from_wait(count_in(text));
    return {count_in(code), count_in(signal) % kOutOfMemory};
}

// A model such as "(null)", and the indices in "8(IDX:0,2-7)".
std::string without_parentheses(std::string_view text) {
    std::string kept;
    bool is_inside = false;
    for (const char c : text) {
        is_inside = is_inside || c == '(';
        if (!is_inside) kept += c;
        is_inside = is_inside && c != ')';
    }
    return kept;
}

JobView queued_job(const Record& record) {
    Listed listed{.job = {.id = to_number(given(record, "JobID")).value_or(0),
                          .submission = to_number(given(record, "ArrayJobID")).value_or(0),
                          .tasks = tasks_in(given(record, "ArrayTaskID")),
                          .restarts = count_in(given(record, "RestartCnt"))},
                  .submission = {.owner = {.name = given(record, "UserName")},
                                 .submitted = moment(record, "SubmitTime").value_or(now())},
                  .hosts = expand_hosts(given(record, "NodeList")),
                  .nodes = count_in(given(record, "NumNodes"))};
    JobSpec& spec = listed.submission.spec;
    const std::string folder = given(record, "WorkDir");
    spec = {.dialect = Dialect::slurm,
            .name = variable(record, "Name"),
            .queue = given(record, "Partition"),
            .account = given(record, "Account"),
            .comment = given(record, "Comment"),
            .time_limit = limit_in(given(record, "TimeLimit")),
            .program = {.command = given(record, "Command"), .folder = folder},
            .submit_folder = folder,
            .qos = given(record, "QOS")};

    const std::string output = given(record, "STDOUT");
    const std::string error = given(record, "STDERR");
    // For an array, the default is listed with the wrong numbers in it.
    const bool is_default =
        output.empty() || (!listed.job.tasks.empty() && base_name(output).starts_with("slurm-") &&
                           !contains(output, "%"));
    const char* usual = listed.job.tasks.empty() ? "slurm-%j.out" : "slurm-%A_%a.out";
    spec.streams.output = resolve_path(folder, is_default ? usual : output);
    if (!error.empty() && error != output) spec.streams.error = resolve_path(folder, error);

    read_tres(given(record, "tres-alloc"), listed);
    listed.cpus = count_in(given(record, "NumCPUs"));
    read_requested_gpus(record, listed);
    read_state(given(record, "State"), slurm_exit_status(given(record, "exit_code")),
               moment(record, "StartTime"), moment(record, "EndTime"), listed);
    read_reason(given(record, "Reason"), given(record, "Dependency"), listed);
    return listed.view();
}

JobView accounted_job(const Record& record) {
    const std::string id = given(record, "JobID");
    Listed listed{.job = {.id = to_number(given(record, "JobIDRaw")).value_or(0),
                          .submission = to_number(id.substr(0, id.find_first_of("_+"))).value_or(0),
                          .tasks = tasks_in(cut(id, '_').after)},
                  .submission = {.owner = {.name = given(record, "User")},
                                 .submitted = moment(record, "Submit").value_or(now())},
                  .hosts = expand_hosts(given(record, "NodeList")),
                  .nodes = count_in(given(record, "NNodes"))};
    const std::string folder = given(record, "WorkDir");
    listed.submission.spec = {
        .dialect = Dialect::slurm,
        .name = variable(record, "JobName"),
        .queue = given(record, "Partition"),
        .account = given(record, "Account"),
        .time_limit = limit_in(given(record, "Timelimit")),
        .program = {.command = given(record, "SubmitLine"), .folder = folder},
        .streams = {.output = resolve_path(
                        folder, listed.job.tasks.empty() ? "slurm-%j.out" : "slurm-%A_%a.out")},
        .submit_folder = folder,
        .qos = given(record, "QOS")};
    for (const char* field : {"ReqTRES", "AllocTRES"}) read_tres(given(record, field), listed);
    read_state(given(record, "State"), slurm_exit_status(given(record, "ExitCode")),
               moment(record, "Start"), moment(record, "End"), listed);
    return listed.view();
}

void add_selection(const JobQuery& query, Strings& words) {
    Strings ids;
    for (const JobId id : query.ids) ids.push_back(std::to_string(id));
    if (!ids.empty()) words.push_back("--jobs=" + join(ids, ","));
    if (ids.empty() && !query.user.empty()) words.push_back("--user=" + query.user);
}

Strings accounting_fields(bool with_command) {
    return items(formatted("{}{}", kAccountingFields, with_command ? ",SubmitLine" : ""));
}

}  // namespace

std::vector<Record> records_in(std::string_view listing, std::string_view delimiter,
                               const Strings& fields) {
    std::vector<Record> records;
    for (std::size_t field = 0;; ++field) {
        const std::size_t end = listing.find(delimiter);
        if (end == std::string_view::npos) break;

        const std::size_t column = field % fields.size();
        if (column == 0) records.emplace_back();
        records.back()[fields[column]] = trim(listing.substr(0, end), column == 0 ? " \n" : "");
        listing.remove_prefix(end + delimiter.size());
    }
    return records;
}

std::vector<Record> whole_records_in(std::string_view command, std::string_view listing,
                                     std::string_view delimiter, const Strings& fields) {
    std::vector<Record> records = records_in(listing, delimiter, fields);
    const bool is_whole =
        records.empty() ? trim(listing, " \n").empty() : records.back().size() == fields.size();
    if (!is_whole) fail(unreadable_answer(command, replaced(listing, delimiter, "|")));
    return records;
}

DeclaredGpus gpus_in_gres(std::string_view gres) {
    DeclaredGpus all;
    for (const auto& item : items(replaced(without_parentheses(gres), "=", ":"))) {
        Strings parts = items(replaced(item, "gres/", ""), ":");
        std::erase_if(
            parts, [](const std::string& part) { return part == "gres" || part == "no_consume"; });
        if (parts.empty() || parts[0] != "gpu") continue;
        const bool has_count = parts.size() > 1 && all_digits(parts.back());
        all.count += has_count ? count_in(parts.back()) : 1;
        if (all.model.empty() && parts.size() > (has_count ? 2U : 1U)) all.model = parts[1];
    }
    return all;
}

Strings queue_command(const JobQuery& query, const std::string& delimiter) {
    Strings words{
        "squeue", "--noheader", "--all",
        formatted("--Format={}:{}", replaced(kQueueFields, ",", ":" + delimiter + ","), delimiter)};
    if (query.finished || !query.ids.empty()) words.emplace_back("--states=all");
    add_selection(query, words);
    return words;
}

std::vector<JobView> queued_jobs(std::string_view listing, std::string_view delimiter) {
    std::vector<JobView> views;
    for (const Record& record : whole_records_in("squeue", listing, delimiter, items(kQueueFields)))
        views.push_back(queued_job(record));
    return views;
}

Strings accounting_command(const JobQuery& query, Instant since, const std::string& delimiter,
                           bool with_command) {
    Strings words{"sacct",
                  "--noheader",
                  "--allocations",
                  "--parsable",
                  "--delimiter=" + delimiter,
                  "--format=" + join(accounting_fields(with_command), ",")};
    if (query.ids.empty()) words.push_back("--starttime=" + format_utc_time(since).substr(0, 19));
    if (query.user.empty()) words.emplace_back("--allusers");
    add_selection(query, words);
    return words;
}

std::vector<JobView> accounted_jobs(std::string_view listing, std::string_view delimiter,
                                    bool with_command) {
    std::vector<JobView> views;
    for (const Record& record :
         whole_records_in("sacct", listing, delimiter, accounting_fields(with_command)))
        views.push_back(accounted_job(record));
    return views;
}

}  // namespace berth::remote::slurm_text
