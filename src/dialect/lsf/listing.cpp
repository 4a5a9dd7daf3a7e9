// bjobs: which jobs, and their layout.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/suggest.h"
#include "dialect/lsf/lsf.h"

namespace berth::lsf {
namespace {

constexpr std::chrono::hours kCleanPeriod{1};
constexpr std::size_t kExecHostColumn = 45;

struct Row {
    const JobView& view;
    const Job& job;
    const JobSpec& spec;
    Instant now;
};

std::string status(const Row& row) {
    if (row.job.finished()) return row.job.state == JobState::completed ? "DONE" : "EXIT";
    if (row.job.on_node()) return row.view.wait == Wait::out_of_contact ? "UNKWN" : "RUN";
    return row.job.held ? "PSUSP" : "PEND";
}

std::string short_time(std::optional<Instant> at) {
    return at ? format_time(*at, "%b %e %H:%M") : "";
}
std::string exec_hosts(const Row& row) {
    return std::string(trim(host_per_task(row.job.allocation, ':'), ":"));
}

std::string exit_code(const Row& row) {
    const int code = row.job.outcome ? row.job.outcome->status.shell_code() : 0;
    return code == 0 ? "" : std::to_string(code);
}

struct Column {
    std::string_view name;
    std::string (*value)(const Row&);
};

// clang-format off
constexpr auto kColumns = std::to_array<Column>({
    {"jobid", [](const Row& r) { return std::to_string(r.job.submission); }},
    {"jobindex", [](const Row& r) { return std::to_string(r.job.tasks.empty() ? 0 : r.job.tasks.first()); }},
    {"stat", status},
    {"user", [](const Row& r) { return r.view.submission->owner.name; }},
    {"queue", [](const Row& r) { return r.spec.queue; }},
    {"job_name", [](const Row& r) { return job_name(r.view); }},
    {"job_description", [](const Row& r) { return r.spec.comment; }},
    {"proj_name", [](const Row& r) { return r.spec.account.empty() ? "default" : r.spec.account; }},
    {"command", [](const Row& r) { return r.spec.program.command; }},
    {"from_host", [](const Row& r) { return r.spec.submit_host; }},
    {"exec_host", exec_hosts},
    {"slots", [](const Row& r) { return r.job.started ? std::to_string(r.view.cpus()) : ""; }},
    {"submit_time", [](const Row& r) { return short_time(r.view.submission->submitted); }},
    {"start_time", [](const Row& r) { return short_time(r.job.started); }},
    {"finish_time", [](const Row& r) { return r.job.outcome ? short_time(r.job.outcome->at) : ""; }},
    {"run_time", [](const Row& r) { return formatted("{} second(s)", r.job.elapsed(r.now).count()); }},
    {"exit_code", exit_code},
    {"pend_reason", [](const Row& r) { return std::string(explanation_of(r.view.wait)); }},
    {"sub_cwd", [](const Row& r) { return r.spec.submit_folder; }},
    {"output_file", [](const Row& r) { return r.spec.streams.output; }},
    {"error_file", [](const Row& r) { return r.spec.streams.error; }},
});
// clang-format on

// The columns of -o.
class Format {
public:
    explicit Format(std::string_view text) {
        constexpr std::string_view kDelimiter = "delimiter=";
        const std::size_t at = text.find(kDelimiter);
        if (at != std::string_view::npos)
            delimiter_ = trim(trim(text.substr(at + kDelimiter.size())), "'\"");
        Strings names;
        for (const Column& column : kColumns) names.emplace_back(column.name);
        for (const auto& item : items(lower(text.substr(0, at)), " ")) {
            const auto [name, layout, has_layout] = cut(item, ':');
            require_one_of(name, names, "a field of bjobs");
            const auto columns =
                std::min<std::int64_t>(to_number(trim(layout, "-")).value_or(0), 4096);
            fields_.push_back({std::ranges::find(kColumns, name, &Column::name),
                               static_cast<std::size_t>(columns), layout.starts_with('-')});
        }
    }

    // The header, if `row` is null.
    std::string line(const Row* row) const {
        Strings cells;
        for (const auto& [column, columns, right] : fields_) {
            std::string value =
                row == nullptr ? upper(column->name) : printable(column->value(*row));
            if (value.empty()) value = "-";
            const std::string_view shown = columns == 0 ? value : first_characters(value, columns);
            cells.push_back(right ? right_aligned(shown, columns) : left_aligned(shown, columns));
        }
        return join(cells, delimiter_) + "\n";
    }

private:
    struct Field {
        const Column* column;
        std::size_t width;
        bool right;
    };

    std::vector<Field> fields_;
    std::string delimiter_ = " ";
};

std::string usual_line(const Row& row, bool wide) {
    const auto cell = [&](std::string_view text, std::size_t columns) {
        return left_aligned(wide ? text : first_characters(text, columns), columns);
    };
    std::string name = printable(job_name(row.view));
    if (!wide && width(name) > 10) name = formatted("*{}", last_characters(name, 9));
    Strings hosts = wide ? Strings{exec_hosts(row)} : items(exec_hosts(row), ":");
    if (row.job.allocation.empty() || hosts.empty()) hosts = {wide ? "   -" : ""};

    std::string text = formatted("{:<7} {} {} {} {} {} {} {}\n", row.job.submission,
                                 cell(row.view.submission->owner.name, 7), cell(status(row), 5),
                                 cell(row.spec.queue, 10),
                                 cell(printable(row.spec.submit_host), 11), cell(hosts.front(), 11),
                                 cell(name, 10), short_time(row.view.submission->submitted));
    for (std::size_t i = 1; i < hosts.size(); ++i)
        text += formatted("{:{}}{}\n", "", kExecHostColumn, hosts[i]);
    return text;
}

// The option of bjobs that selects the job.
std::string_view group_of(const Job& job) {
    if (job.finished()) return "d";
    return job.on_node() ? "r" : "p";
}

}  // namespace

JobFilter common_filter(const CommandLine& line, const std::string& me) {
    const Settings& settings = line.settings;
    JobFilter filter{.queues = settings.list("q")};
    if (const auto name = settings.text("J")) filter.names = {*name};
    for (const auto& operand : line.operands) {
        const auto job = JobRef::parse(operand);
        if (!job)
            fail({.code = Code::bad_value,
                  .message = in_quotes(operand) + " is not a job id",
                  .subject = operand});
        if (job->id != 0) filter.jobs.push_back(*job);
    }
    const std::string user = settings.text("u").value_or(filter.jobs.empty() ? me : "all");
    if (user != "all") filter.users = {user};
    return filter;
}

JobFilter bjobs_filter(const CommandLine& line, const std::string& me, Instant now) {
    const Settings& settings = line.settings;
    JobFilter filter = common_filter(line, me);
    filter.accounts = settings.list("P");
    if (settings.last_of({"a", "d"}) != nullptr) filter.finished_since = now - kCleanPeriod;
    return filter;
}

std::string bjobs_listing(const std::vector<JobView>& jobs, const Settings& settings, Instant now) {
    const auto format = settings.read("o", [](std::string_view text) { return Format(text); });
    const bool by_state = settings.last_of({"r", "p", "d"}) != nullptr && !settings.has("a");
    std::string text;
    // Running jobs come first, then pending ones, then finished ones.
    for (const std::string_view group : {"r", "p", "d"}) {
        if (by_state && !settings.has(group)) continue;
        for (const JobView& view : jobs) {
            if (group_of(view.job) != group) continue;
            each_row(view, true, [&](const JobView& task) {
                const Row row{task, task.job, task.spec(), now};
                text += format ? format->line(&row) : usual_line(row, settings.has("w"));
                if (group == "p" && settings.has("p") && !format)
                    text += formatted(" {};\n", explanation_of(task.wait));
            });
        }
    }
    if (text.empty() || settings.has("noheader")) return text;
    if (format) return format->line(nullptr) + text;
    return "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME\n" +
           text;
}

std::string nothing_found(const Settings& settings) {
    if (settings.has("a")) return "No job found\n";
    if (settings.has("d")) return "No recently finished job found\n";
    if (settings.has("r")) return "No running job found\n";
    return settings.has("p") ? "No pending job found\n" : "No unfinished job found\n";
}

}  // namespace berth::lsf
