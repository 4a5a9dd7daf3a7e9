// squeue's columns.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/common/listings.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"
#include "model/site_resources.h"

namespace berth::slurm {
namespace {

constexpr std::string_view kUsualFormat = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
constexpr std::string_view kLongFormat = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
constexpr std::string_view kStartFormat = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";

// The letters of the columns that a BriefJob can fill.
constexpr std::string_view kBriefColumns = "iAFKjPuUtTrRNBDMlL";

struct Row {
    const JobView& view;
    const Job& job;
    const JobSpec& spec;
    const Viewpoint& from;
    bool convert;
};

std::string node_list(const Row& row) {
    return compress_hosts(nodes_of(row.job.attempt.allocation));
}

std::string nodes_or_reason(const Row& row) {
    const JobState state = row.job.state;
    const bool explained =
        state == JobState::pending || state == JobState::failed || state == JobState::timed_out;
    return explained ? "(" + reason(row.view) + ")" : node_list(row);
}

std::string time_left(const Row& row) {
    if (!row.spec.time_limit) return "UNLIMITED";
    return format_elapsed(
        std::max(*row.spec.time_limit - row.job.elapsed(row.from.now), Seconds{0}));
}

std::string start_time(const Row& row) { return time_or(start_of(row.view), "N/A", row.from); }

std::string deadline_time(const Row& row) {
    return row.spec.deadline ? time_text(row.spec.deadline->at, row.from) : "N/A";
}

std::string error_file(const Row& row) {
    const Logs logs = row.from.logs_of(row.view);
    return logs.error.path.empty() ? logs.output.path : logs.error.path;
}

// The job's exit status as wait(2) gives it.
std::string raw_status(const Row& row) {
    return std::to_string(row.job.outcome.value_or(Outcome{}).status.wait_status());
}

std::string gpus_or_none(std::optional<int> count) {
    return count ? formatted("gres:gpu:{}", *count) : "N/A";
}

std::string gres_or_none(const Row& row) {
    const std::string gres = gres_per_node(row.view);
    return gres.empty() ? "N/A" : gres;
}

// For what berth has no counterpart of.
std::string always_null(const Row& /*row*/) { return "(null)"; }
std::string always_zero(const Row& /*row*/) { return "0"; }
std::string always_any(const Row& /*row*/) { return "*"; }

// clang-format off
constexpr auto kColumns = std::to_array<Column<Row>>({
    {'i', "jobarrayid", "JOBID", [](const Row& r) { return job_id(r.view); }},
    {'A', "jobid", "JOBID", [](const Row& r) { return std::to_string(r.job.id); }},
    {'F', "arrayjobid", "ARRAY_JOB_ID", [](const Row& r) { return std::to_string(r.job.submission); }},
    {'K', "arraytaskid", "ARRAY_TASK_ID", [](const Row& r) { return task_ids(r.view); }},
    {'j', "name", "NAME", [](const Row& r) { return r.spec.name; }},
    {'P', "partition", "PARTITION", [](const Row& r) { return join(r.view.submission->queues(), ","); }},
    {'a', "account", "ACCOUNT", [](const Row& r) { return or_null(r.spec.account); }},
    {'q', "qos", "QOS", [](const Row& r) { return qos_of(r.spec); }},
    {'k', "comment", "COMMENT", [](const Row& r) { return or_null(r.spec.comment); }},
    {'u', "username", "USER", [](const Row& r) { return r.view.submission->owner.name; }},
    {'U', "userid", "UID", [](const Row& r) { return std::to_string(r.view.submission->owner.uid); }},
    {'g', "groupname", "GROUP", [](const Row& r) { return r.from.group_name(r.view.submission->owner.gid); }},
    {'G', "groupid", "GROUP", [](const Row& r) { return std::to_string(r.view.submission->owner.gid); }},
    {'t', "statecompact", "ST", [](const Row& r) { return std::string(state_name(r.job).code); }},
    {'T', "state", "STATE", [](const Row& r) { return std::string(state_name(r.job).name); }},
    {'r', "reason", "REASON", [](const Row& r) { return reason(r.view); }},
    {'R', "reasonlist", "NODELIST(REASON)", nodes_or_reason},
    {'E', "dependency", "DEPENDENCY", [](const Row& r) { return dependency_text(r.view); }},
    {'Q', "prioritylong", "PRIORITY", [](const Row& r) { return std::to_string(priority(r.view)); }},
    {'p', "priority", "PRIORITY", [](const Row& r) { return formatted("{:.14f}", static_cast<double>(priority(r.view)) / 0xFFFFFFFF); }},
    {'N', "nodelist", "NODELIST", node_list},
    {'n', "reqnodes", "REQ_NODES", [](const Row& r) { return required_nodes(r.spec.resources); }},
    {'x', "excnodes", "EXC_NODES", [](const Row& r) { return compress_hosts(r.spec.resources.excluded_hosts); }},
    {'Y', "schednodes", "SCHEDNODES", [](const Row& r) { return or_null(compress_hosts(r.view.forecast.value_or(Forecast{}).nodes)); }},
    {'B', "batchhost", "EXEC_HOST", [](const Row& r) { return r.job.attempt.allocation.empty() ? "n/a" : r.job.attempt.allocation[0].node; }},
    {'D', "numnodes", "NODES", [](const Row& r) { return std::to_string(r.view.nodes()); }},
    {'C', "numcpus", "CPUS", [](const Row& r) { return std::to_string(r.view.cpus()); }},
    {0, "numtasks", "TASKS", [](const Row& r) { return std::to_string(r.spec.resources.tasks()); }},
    {0, "cpus-per-task", "CPUS_PER_TASK", [](const Row& r) { return std::to_string(r.spec.resources.phrasing.cpus_per_task.value_or(1)); }},
    {'c', "mincpus", "MIN_CPUS", [](const Row& r) { return std::to_string(least_cpus(r.spec.resources)); }},
    {'m', "minmemory", "MIN_MEMORY", [](const Row& r) { return size_text(least_memory(r.view), r.convert); }},
    {'b', "tres-per-node", "TRES_PER_NODE", gres_or_none},
    {0, "gres", "TRES_PER_NODE", gres_or_none},
    {0, "tres-alloc", "TRES_ALLOC", [](const Row& r) { return tres_text(r.view); }},
    {0, "tres", "TRES_ALLOC", [](const Row& r) { return tres_text(r.view); }},
    {'f', "feature", "FEATURES", [](const Row& r) { return or_null(features_text(r.spec.resources.features)); }},
    {'h', "oversubscribe", "OVER_SUBSCRIBE", [](const Row& r) { return std::string(r.spec.resources.exclusive ? "NO" : "OK"); }},
    {'M', "timeused", "TIME", [](const Row& r) { return format_elapsed(r.job.elapsed(r.from.now)); }, true},
    {'l', "timelimit", "TIME_LIMIT", [](const Row& r) { return r.spec.time_limit ? format_elapsed(*r.spec.time_limit) : "UNLIMITED"; }, true},
    {'L', "timeleft", "TIME_LEFT", time_left, true},
    {'V', "submittime", "SUBMIT_TIME", [](const Row& r) { return time_text(r.view.submission->submitted, r.from); }},
    {0, "eligibletime", "ELIGIBLE_TIME", [](const Row& r) { return time_text(eligible_at(r.view), r.from); }},
    {0, "pendingtime", "PENDING_TIME", [](const Row& r) { return std::to_string(time_waited(r.view, r.from.now).count()); }},
    {0, "tres-per-job", "TRES_PER_JOB", [](const Row& r) { return gpus_or_none(r.spec.resources.phrasing.gpus); }},
    {0, "tres-per-task", "TRES_PER_TASK", [](const Row& r) { return gpus_or_none(r.spec.resources.phrasing.gpus_per_task); }},
    {'S', "starttime", "START_TIME", start_time},
    {'e', "endtime", "END_TIME", [](const Row& r) { return time_or(end_of(r.view), r.job.attempt.started ? "NONE" : "N/A", r.from); }},
    {'Z', "workdir", "WORK_DIR", [](const Row& r) { return r.spec.program.folder; }},
    {'o', "command", "COMMAND", [](const Row& r) { return script_path(r.spec); }},
    {0, "stdout", "STDOUT", [](const Row& r) { return r.from.logs_of(r.view).output.path; }},
    {0, "stderr", "STDERR", error_file},
    {0, "exit_code", "EXIT_CODE", raw_status},
    {0, "restartcnt", "RESTART_COUNT", [](const Row& r) { return std::to_string(r.job.restarts); }},
    {0, "cluster", "CLUSTER", [](const Row& r) { return r.from.cluster; }},
    {'d', "mintmpdisk", "MIN_TMP_DISK", [](const Row& r) { return size_text(least_scratch(r.view), r.convert); }},
    {'O', "contiguous", "CONTIGUOUS", always_zero},
    {'y', "nice", "NICE", [](const Row& r) { return std::to_string(r.spec.nice); }},
    {'v', "reservation", "RESERVATION", [](const Row& r) { return or_null(r.spec.reservation); }},
    {'w', "wckey", "WCKEY", always_null},
    {'W', "licenses", "LICENSES", [](const Row& r) { return or_null(counts_text(r.spec.resources.licenses)); }},
    {'H', "sockets", "SOCKETS_PER_NODE", always_any},
    {'I', "cores", "CORES_PER_SOCKET", always_any},
    {'J', "threads", "THREADS_PER_CORE", always_any},
    {'z', "sct", "S:C:T", [](const Row&) { return std::string("*:*:*"); }},
    {'X', "corespec", "CORE_SPEC", [](const Row&) { return std::string("N/A"); }},
    {0, "container", "CONTAINER", [](const Row& r) { return or_null(r.spec.program.container); }},
    {0, "deadline", "DEADLINE", deadline_time},
    {0, "derivedec", "DERIVED_EC", [](const Row& r) { return exit_text(r.job.attempt.steps.worst); }},
});
// clang-format on

std::vector<Field> fields_for(const Settings& settings, const Environment& environment) {
    if (const auto names = settings.text("Format")) return parse_names(*names);
    if (const auto letters = settings.text("format")) return parse_letters(*letters);
    if (settings.has("start")) return parse_letters(kStartFormat);
    if (settings.has("long")) return parse_letters(kLongFormat);
    if (settings.has("only-job-state")) return parse_letters("%.18i %.2t");
    if (const std::string own = variable(environment, "SQUEUE_FORMAT"); !own.empty())
        return parse_letters(own);
    const std::string names = variable(environment, "SQUEUE_FORMAT2");
    return names.empty() ? parse_letters(kUsualFormat) : parse_names(names);
}

std::string sort_value(char letter, const Row& row) {
    // A task sorts with its array.
    if (letter == 'i') return std::to_string(row.job.submission);
    return sort_column<Row>(kColumns, letter).value(row);
}

// The job as if it waited in only one of its queues, for each of them.
std::vector<JobView> in_each_queue(const JobView& view) {
    std::vector<JobView> views;
    for (const std::string& queue : view.submission->queues()) {
        const auto submission = std::make_shared<Submission>(*view.submission);
        submission->spec.queue = queue;
        submission->alternatives.clear();
        views.emplace_back(view).submission = submission;
    }
    return views;
}

}  // namespace

void ask_for_columns(const Settings& settings, const Environment& environment, JobFilter& filter) {
    const Layout<Row> layout(kColumns, fields_for(settings, environment), "job");
    filter.brief = !settings.has("sort") && !settings.has("priority") && !needs_selection(settings);
    for (const auto& [field, column] : layout.cells()) {
        if (column == nullptr) continue;
        filter.forecast =
            filter.forecast || is_among(column->name, {"starttime", "endtime", "schednodes"});
        filter.brief = filter.brief && contains(kBriefColumns, {&column->letter, 1});
    }
}

QueueListing::QueueListing(const Settings& settings, Viewpoint from)
    : settings_(settings),
      from_(std::move(from)),
      fields_(fields_for(settings, from_.environment)),
      order_(settings.text("sort").value_or(settings.has("start") ? "S" : "")) {
    order_.values([](char letter) { return std::string(sort_column<Row>(kColumns, letter).name); });
}

void QueueListing::add(const JobPage& page) {
    const Layout<Row> layout(kColumns, fields_, "job");
    const bool each_task = settings_.has("array");
    const bool convert = !settings_.has("noconvert");
    Viewpoint for_sorting = from_;
    for_sorting.environment.erase("SLURM_TIME_FORMAT");
    const auto add_lines = [&](const JobView& view) {
        Lines& lines = lines_.emplace_back(
            Lines{.place = {view.job.state != JobState::pending, view.job.submission},
                  .start = rows_.size()});
        if (!order_.empty()) {
            const Row row{view, view.job, view.spec(), for_sorting, false};
            lines.keys = order_.values([&](char letter) { return sort_value(letter, row); });
        }
        each_row(view, each_task, [&](const JobView& shown) {
            const Row row{shown, shown.job, shown.spec(), from_, convert};
            layout.append(rows_, &row);
        });
        lines.size = rows_.size() - lines.start;
    };
    const bool each_queue = settings_.has("priority");
    for (const JobView* view : squeue_selection(page.jobs, settings_, from_)) {
        if (each_queue && view->job.state == JobState::pending) {
            std::ranges::for_each(in_each_queue(*view), add_lines);
        } else {
            add_lines(*view);
        }
    }

    // The columns read a JobView, so one view is filled in again for each brief job.
    const auto submission = std::make_shared<Submission>();
    JobView view{.submission = submission};
    JobSpec& spec = submission->spec;
    spec.resources = {.chunks = {{}}, .spread = Spread::scatter};
    for (const BriefJob& brief : page.briefs) {
        view.job.id = view.job.submission = brief.id;
        view.wait = brief.wait;
        submission->owner = brief.owner;
        spec.name = brief.name;
        spec.queue = brief.queue;
        spec.resources.chunks[0].count = brief.nodes;
        spec.time_limit = brief.time_limit;
        add_lines(view);
    }
}

std::string QueueListing::text() {
    std::ranges::stable_sort(lines_, [&](const Lines& left, const Lines& right) {
        const auto order = order_.compare(left.keys, right.keys);
        return std::is_eq(order) ? left.place < right.place : std::is_lt(order);
    });

    std::string text;
    if (!settings_.has("noheader")) {
        if (settings_.has("long") || settings_.has("iterate"))
            text = format_time(from_.now, "%a %b %d %H:%M:%S %Y\n");
        Layout<Row>(kColumns, fields_, "job").append(text, nullptr);
    }
    text.reserve(text.size() + rows_.size());
    for (const Lines& lines : lines_) text.append(rows_, lines.start, lines.size);
    return text;
}

}  // namespace berth::slurm
