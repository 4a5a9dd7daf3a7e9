// The fields of bjobs -o.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/format.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "model/wording.h"

namespace berth::lsf {
namespace {

struct Row {
    const JobView& view;
    const Job& job;
    const JobSpec& spec;
    const Viewpoint& from;
};

std::string exit_code(const Row& row) {
    const int code = row.job.outcome ? row.job.outcome->status.shell_code() : 0;
    return code == 0 ? "" : std::to_string(code);
}

std::string megabytes(Mib size) { return size == 0 ? "" : formatted("{} Mbytes", size); }

// LSF puts an L after a time that follows from the run limit.
std::string finish_time(const Row& row) {
    if (row.job.outcome) return short_time(row.job.outcome->at);
    return row.job.attempt.started && row.spec.time_limit
               ? short_time(*row.job.attempt.started + *row.spec.time_limit) + " L"
               : "";
}

std::string time_left(const Row& row) {
    if (!row.job.on_node() || !row.spec.time_limit) return {};
    const auto minutes =
        std::max(*row.spec.time_limit - row.job.elapsed(row.from.now), Seconds{0}).count() / 60;
    return formatted("{}:{:02} L", minutes / 60, minutes % 60);
}

// LSF's words for why the job waits; empty if it has none.
std::string_view lsf_pending_reason(const JobView& view) {
    const std::vector<Run>& runs = view.job.earlier_runs;
    if (view.wait == Wait::start_time && !runs.empty() &&
        runs.back().outcome.reason == EndReason::pre_command)
        return "The job's pre-exec command exited with non-zero status";

    switch (view.wait) {
    case Wait::held: return "The job was suspended by the user while pending";
    case Wait::approval:
    case Wait::held_by_operator: return "The job was suspended by LSF admin or root while pending";
    case Wait::dependency: return "Job dependency condition not satisfied";
    case Wait::dependency_never: return "Dependency condition invalid or never satisfied";
    case Wait::start_time: return "The job has a specified start time";
    case Wait::array_limit: return "The job array has reached its running element limit";
    case Wait::resources: return "Job's resource requirements not satisfied";
    case Wait::over_limit: return "The user has reached his/her job slot limit";
    case Wait::queue_stopped: return "The queue is inactivated by the administrator";
    default: return {};
    }
}

std::string pend_reason(const Row& row) {
    const std::string_view reason = lsf_pending_reason(row.view);
    return reason.empty() ? explain_wait(row.view) : std::string(reason);
}

std::string used_slots(const Row& row) {
    return row.job.attempt.started ? std::to_string(row.view.cpus()) : "";
}

struct Column {
    std::string_view name;
    std::string (*value)(const Row&) = nullptr;  // null for what berth does not keep
};

// clang-format off
constexpr auto kColumns = std::to_array<Column>({
    {"jobid", [](const Row& r) { return std::to_string(r.job.submission); }},
    {"jobindex", [](const Row& r) { return std::to_string(r.job.tasks.empty() ? 0 : r.job.tasks.first()); }},
    {"stat", [](const Row& r) { return std::string(status_of(r.view)); }},
    {"user", [](const Row& r) { return r.view.submission->owner.name; }},
    {"queue", [](const Row& r) { return r.spec.queue; }},
    {"job_name", [](const Row& r) { return job_name(r.view); }},
    {"job_description", [](const Row& r) { return r.spec.comment; }},
    {"proj_name", [](const Row& r) { return project_of(r.spec); }},
    {"command", [](const Row& r) { return command_of(r.spec); }},
    {"dependency", [](const Row& r) { return dependency_text(r.spec.dependency); }},
    {"from_host", [](const Row& r) { return r.spec.submit_host; }},
    {"exec_host", [](const Row& r) { return exec_hosts(r.job); }},
    {"first_host", [](const Row& r) { return r.job.attempt.allocation.empty() ? "" : r.job.attempt.allocation[0].node; }},
    {"nexec_host", [](const Row& r) { return r.job.attempt.started ? std::to_string(r.view.nodes()) : ""; }},
    {"slots", used_slots},
    {"nalloc_slot", used_slots},
    {"nreq_slot", [](const Row& r) { return std::to_string(r.spec.resources.cpus()); }},
    {"min_req_proc", [](const Row& r) { return std::to_string(r.spec.resources.cpus()); }},
    {"alloc_slot", [](const Row& r) { return exec_hosts(r.job); }},
    {"pend_time", [](const Row& r) { return std::to_string(time_waited(r.view, r.from.now).count()); }},
    {"gpu_num", [](const Row& r) { return r.view.gpus() > 0 ? std::to_string(r.view.gpus()) : ""; }},
    {"submit_time", [](const Row& r) { return short_time(r.view.submission->submitted); }},
    {"start_time", [](const Row& r) { return short_time(r.job.attempt.started); }},
    {"finish_time", finish_time},
    {"time_left", time_left},
    {"run_time", [](const Row& r) { return formatted("{} second(s)", r.job.elapsed(r.from.now).count()); }},
    {"runtimelimit", [](const Row& r) { return r.spec.time_limit ? formatted("{:.1f}", static_cast<double>(r.spec.time_limit->count()) / 60) : ""; }},
    {"cpu_used", [](const Row& r) { return r.job.attempt.started ? formatted("{:.1f} second(s)", static_cast<double>(r.job.usage().cpu_time.count()) / 1000) : ""; }},
    {"mem", [](const Row& r) { return megabytes(r.job.usage().memory); }},
    {"max_mem", [](const Row& r) { return megabytes(r.job.usage().peak_memory); }},
    {"memlimit", [](const Row& r) { return memory_of(r.view) > 0 ? formatted("{} M", memory_of(r.view) / r.view.nodes()) : ""; }},
    {"exit_code", exit_code},
    {"exit_reason", [](const Row& r) { return exit_reason(r.view); }},
    {"pend_reason", pend_reason},
    {"suspend_reason", [](const Row& r) { return suspend_reason(r.job); }},
    {"sub_cwd", [](const Row& r) { return r.spec.submit_folder; }},
    {"exec_cwd", [](const Row& r) { return r.job.attempt.started ? r.spec.program.folder : ""; }},
    {"input_file", [](const Row& r) { return r.spec.streams.input; }},
    {"output_file", [](const Row& r) { return r.spec.streams.output; }},
    {"error_file", [](const Row& r) { return r.spec.streams.error; }},
    {"user_group", [](const Row& r) { return label_of(r.spec, "G"); }},
    {"job_group", [](const Row& r) { return label_of(r.spec, "g"); }},
    {"job_priority", [](const Row& r) { return label_of(r.spec, "sp"); }},
    {"application", [](const Row& r) { return label_of(r.spec, "app"); }},
    {"service_class", [](const Row& r) { return label_of(r.spec, "sla"); }},
    {"effective_resreq", [](const Row& r) { return label_of(r.spec, "R"); }},
    {"combined_resreq", [](const Row& r) { return label_of(r.spec, "R"); }},
    {"pre_exec_command", [](const Row& r) { return r.spec.staging.pre_command; }},
    {"post_exec_command", [](const Row& r) { return r.spec.staging.post_command; }},
    {"output_dir", [](const Row& r) { return r.spec.staging.output_folder; }},
    {"kill_reason"}, {"pids"}, {"swap"}, {"exec_home"}, {"avg_mem"},
});
// clang-format on

std::string full_field_name(std::string_view name) {
    for (const auto& [brief, full] : {std::pair("id", "jobid"),
                                      {"name", "job_name"},
                                      {"cmd", "command"},
                                      {"project", "proj_name"},
                                      {"proj", "proj_name"},
                                      {"description", "job_description"},
                                      {"nalloc", "nalloc_slot"}}) {
        if (name == brief) return full;
    }
    return std::string(name);
}

// A job has one reason at most for each of these, and that reason words the cause more fully. The
// other causes lie with the cluster, and their reasons are a list of particulars.
bool is_jobs_own_cause(Wait wait) {
    constexpr std::array kOwnCauses{Wait::held,       Wait::held_by_operator, Wait::approval,
                                    Wait::dependency, Wait::dependency_never, Wait::start_time,
                                    Wait::array_limit};
    return std::ranges::find(kOwnCauses, wait) != kOwnCauses.end();
}

}  // namespace

std::string_view status_of(const JobView& view) {
    const Job& job = view.job;
    if (job.finished()) return job.state == JobState::completed ? "DONE" : "EXIT";
    if (view.wait == Wait::out_of_contact) return "UNKWN";
    if (job.on_node()) return job.is_suspended() ? "USUSP" : "RUN";
    return job.held ? "PSUSP" : "PEND";
}

std::string exec_hosts(const Job& job) {
    return std::string(trim(host_per_task(job.attempt.allocation, ':'), ":"));
}

std::string exit_reason(const JobView& view) {
    const Job& job = view.job;
    if (!job.outcome) return {};
    if (job.cancelled_by.value_or(view.submission->owner.uid) != view.submission->owner.uid)
        return "TERM_ADMIN: job killed by root or LSF administrator";
    return std::string(trim_end(
        ending_notice(job.state == JobState::cancelled ? Cause::cancelled : job.outcome->cause,
                      job.outcome->reason),
        ".\n"));
}

std::string project_of(const JobSpec& spec) {
    return spec.account.empty() ? "default" : spec.account;
}

std::string command_of(const JobSpec& spec) {
    return spec.program.command.empty() ? spec.program.script_start : spec.program.command;
}

std::string dependency_text(const Dependency& dependency) {
    if (dependency.junction == Junction::leaf) {
        const Condition& condition = dependency.leaf;
        std::string_view name = condition.milestone == Milestone::started ? "started" : "ended";
        if (condition.milestone == Milestone::succeeded) name = "done";
        if (condition.milestone == Milestone::failed) name = "exit";
        return formatted("{}({})", name, job_id(condition.job));
    }
    const bool negated = dependency.junction == Junction::negation;
    Strings parts;
    for (const Dependency& operand : dependency.operands) {
        const bool grouped =
            operand.operands.size() > 1 && (negated || dependency.operands.size() > 1);
        parts.push_back(grouped ? "(" + dependency_text(operand) + ")" : dependency_text(operand));
    }
    return (negated ? "!" : "") +
           join(parts, dependency.junction == Junction::any ? " || " : " && ");
}

std::string suspend_reason(const Job& job) {
    if (!job.is_suspended()) return {};
    return job.attempt.suspension == Suspension::by_owner
               ? "Job was suspended by the user while running"
               : "Job was suspended by LSF admin or root while running";
}

std::string short_time(std::optional<Instant> at) {
    return at ? format_time(*at, "%b %e %H:%M") : "";
}

std::string short_name(const JobView& view) {
    const std::string name = printable(job_name(view));
    return count_characters(name) > 10 ? formatted("*{}", last_characters(name, 9))
                                       : left_aligned(name, 10);
}

Format::Format(std::string_view text, const Strings& known) {
    constexpr std::string_view kDelimiter = "delimiter=";
    const std::size_t at = text.find(kDelimiter);
    if (at != std::string_view::npos)
        delimiter_ = trim(trim(text.substr(at + kDelimiter.size())), "'\"");
    for (const auto& item : items(lower(text.substr(0, at)), " ")) {
        const auto [typed, layout, has_layout] = cut(item, ':');
        const std::string name =
            is_among(typed, known) ? std::string(typed) : full_field_name(typed);
        require_one_of(name, known, "a field");
        chosen_.push_back(static_cast<std::size_t>(std::ranges::find(known, name) - known.begin()));
        names_.push_back(upper(name));
        const auto columns =
            std::min<std::int64_t>(to_number(trim(cut(layout, ':').before, "-")).value_or(0), 4096);
        widths_.push_back(static_cast<int>(layout.starts_with('-') ? -columns : columns));
    }
}

std::string Format::line(const Strings& values) const {
    Strings cells;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::string value =
            values[i].empty() ? "-"
                              : delimited_value(values[i], delimiter_ == " " ? "" : delimiter_);
        const auto columns = static_cast<std::size_t>(std::abs(widths_[i]));
        const std::string_view shown = columns == 0 ? value : first_characters(value, columns);
        cells.push_back(widths_[i] < 0 ? right_aligned(shown, columns)
                                       : left_aligned(shown, columns));
    }
    return join(cells, delimiter_) + "\n";
}

Record Format::record(const Strings& values) const {
    Record record;
    for (std::size_t i = 0; i < values.size(); ++i) record.emplace_back(names_[i], values[i]);
    return record;
}

Format job_format(std::string_view text) {
    Strings names;
    for (const Column& column : kColumns) names.emplace_back(column.name);
    return {text, names};
}

Strings job_values(const Format& format, const JobView& task, const Viewpoint& from) {
    Strings values;
    for (const std::size_t at : format.chosen()) {
        const auto value = kColumns.at(at).value;
        values.push_back(value == nullptr ? "" : value({task, task.job, task.spec(), from}));
    }
    return values;
}

std::string pending_reasons(const JobView& view) {
    // The main cause comes first, in the fuller words of its reason if the job has one.
    Strings texts{explain_wait(view)};
    for (const Reason& reason : view.reasons) {
        if (reason.cause == name_of(view.wait) && is_jobs_own_cause(view.wait))
            texts[0] = reason.text;
        if (reason.text != texts[0]) texts.push_back(reason.text);
    }

    if (const std::string_view reason = lsf_pending_reason(view); !reason.empty())
        texts.emplace(texts.begin(), reason);

    std::string lines;
    for (const auto& text : texts) lines += formatted(" {};\n", printable(text));
    return lines;
}

}  // namespace berth::lsf
