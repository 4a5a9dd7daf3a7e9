// squeue's columns and their layout.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialect/slurm/queue.h"
#include "dialect/slurm/slurm.h"

namespace berth::slurm {
namespace {

constexpr std::string_view kUsualFormat = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
constexpr std::string_view kLongFormat = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
constexpr std::int64_t kWidestColumn = 4096;

struct Row {
    const JobView& view;
    const Job& job;
    const JobSpec& spec;
    Instant now;
};

std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }
std::string time_or_none(std::optional<Instant> at) { return at ? format_iso_time(*at) : "N/A"; }
std::string node_list(const Row& row) { return compress_hosts(nodes_of(row.job.allocation)); }

// Slurm writes a step only for one long, even range. Past a point it would cut the list short.
std::string index_list(const IndexSet& tasks) {
    constexpr int kShortSpan = 10;
    constexpr int kMostListed = 1000;
    const bool long_and_even =
        tasks.ranges.size() == 1 && tasks.last() - tasks.first() > kShortSpan;
    if (long_and_even || tasks.size() > kMostListed) return tasks.text();
    IndexSet runs;
    for (const int index : tasks.list()) {
        if (runs.empty() || runs.last() + 1 != index) runs.ranges.push_back({.first = index});
        runs.ranges.back().last = index;
    }
    return runs.text();
}

std::string task_ids(const Row& row) {
    const IndexSet& tasks = row.job.tasks;
    if (tasks.empty()) return "N/A";
    const bool throttled = row.spec.array_limit > 0 && tasks.size() > 1;
    return index_list(tasks) + (throttled ? formatted("%{}", row.spec.array_limit) : "");
}

std::string job_id(const Row& row) {
    if (row.job.tasks.size() <= 1) return row.job.ref().text();
    return formatted("{}_[{}]", row.job.submission, task_ids(row));
}

std::string reason(const Row& row) {
    if (row.job.state == JobState::timed_out) return "TimeLimit";
    if (row.job.state == JobState::node_failed) return "NodeDown";
    if (row.job.state == JobState::out_of_memory) return "OutOfMemory";
    if (row.job.state == JobState::failed && row.job.outcome) {
        return row.job.outcome->cause == Cause::launch_failed ? "JobLaunchFailure"
                                                              : "NonZeroExitCode";
    }
    switch (row.view.wait) {
    case Wait::resources: return "Resources";
    case Wait::priority: return "Priority";
    case Wait::held: return "JobHeldUser";
    case Wait::dependency: return "Dependency";
    case Wait::dependency_never: return "DependencyNeverSatisfied";
    case Wait::start_time: return "BeginTime";
    case Wait::array_limit: return "JobArrayTaskLimit";
    case Wait::nodes_unavailable: return "ReqNodeNotAvail";
    case Wait::queue_removed: return "PartitionConfig";
    case Wait::held_by_operator: return "JobHeldAdmin";
    case Wait::out_of_contact: return "NodeDown";
    case Wait::none: break;
    }
    return "None";
}

std::string nodes_or_reason(const Row& row) {
    const JobState state = row.job.state;
    const bool explained =
        state == JobState::pending || state == JobState::failed || state == JobState::timed_out;
    return explained ? "(" + reason(row) + ")" : node_list(row);
}

std::string time_left(const Row& row) {
    if (!row.spec.time_limit) return "UNLIMITED";
    return format_elapsed(std::max(*row.spec.time_limit - row.job.elapsed(row.now), Seconds{0}));
}

std::string end_time(const Row& row) {
    if (row.job.outcome) return format_iso_time(row.job.outcome->at);
    if (!row.job.started) return "N/A";
    return row.spec.time_limit ? format_iso_time(*row.job.started + *row.spec.time_limit) : "NONE";
}

std::string least_cpus(const Row& row) {
    const Phrasing& asked = row.spec.resources.phrasing;
    return formatted(
        "{}", std::int64_t{asked.cpus_per_task.value_or(1)} * asked.tasks_per_host.value_or(1));
}

std::string memory(const Row& row) {
    const Resources& resources = row.spec.resources;
    const Mib size = resources.memory_per_cpu > 0 ? resources.memory_per_cpu
                                                  : resources.memory() / row.view.nodes();
    if (size == 0) return "0";
    return size % 1024 == 0 ? formatted("{}G", size / 1024) : formatted("{}M", size);
}

std::string gpus_per_node(const Row& row) {
    const std::string model = row.spec.resources.gpu_model();
    if (row.view.gpus() == 0) return "N/A";
    return formatted("gres:gpu:{}{}", model.empty() ? "" : model + ":",
                     row.view.gpus() / row.view.nodes());
}

struct Column {
    char letter;
    std::string_view name;
    std::string_view header;
    std::string (*value)(const Row&);
};

// clang-format off
constexpr auto kColumns = std::to_array<Column>({
    {'i', "jobarrayid", "JOBID", job_id},
    {'A', "jobid", "JOBID", [](const Row& r) { return std::to_string(r.job.id); }},
    {'F', "arrayjobid", "ARRAY_JOB_ID", [](const Row& r) { return std::to_string(r.job.submission); }},
    {'K', "arraytaskid", "ARRAY_TASK_ID", task_ids},
    {'j', "name", "NAME", [](const Row& r) { return r.spec.name; }},
    {'P', "partition", "PARTITION", [](const Row& r) { return r.spec.queue; }},
    {'a', "account", "ACCOUNT", [](const Row& r) { return or_null(r.spec.account); }},
    {'q', "qos", "QOS", [](const Row&) { return std::string("normal"); }},
    {'k', "comment", "COMMENT", [](const Row& r) { return or_null(r.spec.comment); }},
    {'u', "username", "USER", [](const Row& r) { return r.view.submission->owner.name; }},
    {'U', "userid", "UID", [](const Row& r) { return std::to_string(r.view.submission->owner.uid); }},
    {'t', "statecompact", "ST", [](const Row& r) { return std::string(state_name(r.job.state).code); }},
    {'T', "state", "STATE", [](const Row& r) { return std::string(state_name(r.job.state).name); }},
    {'r', "reason", "REASON", reason},
    {'R', "reasonlist", "NODELIST(REASON)", nodes_or_reason},
    {'N', "nodelist", "NODELIST", node_list},
    {'B', "batchhost", "EXEC_HOST", [](const Row& r) { return r.job.allocation.empty() ? "n/a" : r.job.allocation[0].node; }},
    {'D', "numnodes", "NODES", [](const Row& r) { return std::to_string(r.view.nodes()); }},
    {'C', "numcpus", "CPUS", [](const Row& r) { return std::to_string(r.view.cpus()); }},
    {'c', "mincpus", "MIN_CPUS", least_cpus},
    {'m', "minmemory", "MIN_MEMORY", memory},
    {'b', "tres-per-node", "TRES_PER_NODE", gpus_per_node},
    {'M', "timeused", "TIME", [](const Row& r) { return format_elapsed(r.job.elapsed(r.now)); }},
    {'l', "timelimit", "TIME_LIMIT", [](const Row& r) { return r.spec.time_limit ? format_elapsed(*r.spec.time_limit) : "UNLIMITED"; }},
    {'L', "timeleft", "TIME_LEFT", time_left},
    {'V', "submittime", "SUBMIT_TIME", [](const Row& r) { return format_iso_time(r.view.submission->submitted); }},
    {'S', "starttime", "START_TIME", [](const Row& r) { return time_or_none(r.job.started); }},
    {'e', "endtime", "END_TIME", end_time},
    {'Z', "workdir", "WORK_DIR", [](const Row& r) { return r.spec.program.folder; }},
    {'o', "command", "COMMAND", [](const Row& r) { return or_null(r.spec.program.command); }},
});
// clang-format on

struct Field {
    const Column* column = nullptr;  // null for text before the first column
    std::size_t width = 0;
    bool right = false;
    std::string suffix;
};

// Reads "[.][WIDTH]" from the front of `text`.
Field take_layout(std::string_view& text) {
    const bool right = text.starts_with('.');
    if (right) text.remove_prefix(1);
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return {
        .width = static_cast<std::size_t>(std::min(to_number(digits).value_or(0), kWidestColumn)),
        .right = right};
}

std::vector<Field> parse_letters(std::string_view format) {
    std::vector<Field> fields;
    for (std::string_view part : split(format, "%")) {
        Field field;
        if (!fields.empty()) {
            field = take_layout(part);
            field.column =
                std::ranges::find(kColumns, part.empty() ? '\0' : part.front(), &Column::letter);
            if (field.column == kColumns.end()) {
                fail(Code::bad_value,
                     formatted("Invalid job format specification: {}", part.substr(0, 1)));
            }
            part.remove_prefix(1);
        }
        field.suffix = part;
        fields.push_back(std::move(field));
    }
    return fields;
}

std::vector<Field> parse_names(std::string_view format) {
    std::vector<Field> fields;
    for (const auto item : split(format, ",")) {
        if (item.empty()) continue;
        auto [name, layout, has_layout] = cut(item, ':');
        Field field = has_layout ? take_layout(layout) : Field{.width = 20};
        field.suffix = layout;
        field.column = std::ranges::find(kColumns, lower(name), &Column::name);
        if (field.column == kColumns.end())
            fail(Code::bad_value, formatted("Invalid job format specification: {}", name));
        fields.push_back(std::move(field));
    }
    return fields;
}

std::vector<Field> fields_for(const Settings& settings, const Environment& environment) {
    if (const auto names = settings.text("Format")) return parse_names(*names);
    if (const auto letters = settings.text("format")) return parse_letters(*letters);
    if (settings.has("long")) return parse_letters(kLongFormat);
    const std::string own = variable(environment, "SQUEUE_FORMAT");
    return parse_letters(own.empty() ? kUsualFormat : own);
}

// The header, if `row` is null.
void append_line(std::string& text, const std::vector<Field>& fields, const Row* row) {
    for (const Field& field : fields) {
        if (field.column != nullptr) {
            const std::string value = row == nullptr ? std::string(field.column->header)
                                                     : printable(field.column->value(*row));
            const std::string_view shown =
                field.width == 0 ? value : first_characters(value, field.width);
            text +=
                field.right ? right_aligned(shown, field.width) : left_aligned(shown, field.width);
        }
        text += field.suffix;
    }
    text += '\n';
}

}  // namespace

std::string squeue_listing(const std::vector<JobView>& jobs, const Settings& settings,
                           const Environment& environment, Instant now) {
    const std::vector<Field> fields = fields_for(settings, environment);
    std::string text;
    if (!settings.has("noheader")) {
        if (settings.has("long")) text = format_time(now, "%a %b %d %H:%M:%S %Y\n");
        append_line(text, fields, nullptr);
    }
    for (const bool pending : {true, false}) {
        for (const JobView& view : jobs) {
            if ((view.job.state == JobState::pending) != pending || !is_listed(view, settings))
                continue;
            each_row(view, settings.has("array"), [&](const JobView& shown) {
                const Row row{shown, shown.job, shown.spec(), now};
                append_line(text, fields, &row);
            });
        }
    }
    return text;
}

}  // namespace berth::slurm
