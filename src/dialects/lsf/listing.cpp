// The tables of bjobs and bstat.
#include <map>

#include "base/format.h"
#include "base/utf8.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "model/wording.h"

namespace berth::lsf {
namespace {

constexpr std::size_t kExecHostColumn = 45;
constexpr std::string_view kUsualHeader =
    "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME";

std::string exact_time(std::optional<Instant> at) {
    return at ? format_time(*at, "%m/%d-%H:%M:%S") : "-";
}

std::string usage_columns(const JobView& view) {
    const Job& job = view.job;
    const auto millis = job.usage().cpu_time.count();
    // Tools count the words from the end of the line.
    return formatted(" {:<10} {:03}:{:02}:{:02}.{:02} {:<6} 0      - {} {}",
                     replaced(printable(project_of(view.spec())), " ", "_"), millis / 3'600'000,
                     millis / 60'000 % 60, millis / 1000 % 60, millis / 10 % 100,
                     job.usage().peak_memory * 1024, exact_time(job.attempt.started),
                     job.outcome ? exact_time(job.outcome->at) : "-");
}

std::string usual_line(const JobView& view, bool wide, bool with_usage) {
    const auto cell = [&](std::string_view text, std::size_t columns) {
        return left_aligned(wide ? text : first_characters(text, columns), columns);
    };
    Strings hosts = wide ? Strings{exec_hosts(view.job)} : items(exec_hosts(view.job), ":");
    if (view.job.attempt.allocation.empty() || hosts.empty()) hosts = {wide ? "   -" : ""};
    const Instant submitted = view.submission->submitted;
    std::string text = formatted(
        "{:<7} {} {} {} {} {} {} {}\n", view.job.submission, cell(view.submission->owner.name, 7),
        cell(status_of(view), 5), cell(view.spec().queue, 10),
        cell(printable(view.spec().submit_host), 11), cell(hosts.front(), 11),
        wide ? cell(printable(job_name(view)), 10) : short_name(view),
        with_usage ? exact_time(submitted) + usage_columns(view) : short_time(submitted));
    for (std::size_t i = 1; i < hosts.size(); ++i)
        text += formatted("{:{}}{}\n", "", kExecHostColumn, hosts[i]);
    return text;
}

std::string array_summary(const std::vector<const JobView*>& jobs) {
    std::map<JobId, std::pair<const JobView*, std::map<std::string_view, int>>> arrays;
    for (const JobView* view : jobs) {
        if (view->job.tasks.empty()) continue;
        auto& [any, counts] = arrays[view->job.submission];
        any = view;
        counts[status_of(*view)] += view->job.size();
    }

    std::string text;
    for (auto& [id, array] : arrays) {
        auto& [view, counts] = array;
        const JobSpec& spec = view->spec();
        text += formatted("{:<8} {:<8} {:<10} {:>5} {:>4} {:>4} {:>4} {:>4} {:>5} {:>5} {:>5}\n",
                          id, formatted("{}[{}]", printable(spec.name), spec.array.text()),
                          view->submission->owner.name, spec.array.size(), counts["PEND"],
                          counts["DONE"], counts["RUN"] + counts["UNKWN"], counts["EXIT"], 0,
                          counts["USUSP"], counts["PSUSP"]);
    }
    return text.empty()
               ? text
               : "JOBID    ARRAY_SPEC  OWNER   NJOBS PEND DONE  RUN EXIT SSUSP USUSP PSUSP\n" +
                     text;
}

std::optional<Format> chosen_format(const Settings& settings, const Environment& environment) {
    if (settings.has("o")) return settings.read("o", job_format);
    const std::string own = variable(environment, "LSB_BJOBS_FORMAT");
    return own.empty() || settings.last_of({"w", "W"}) != nullptr ? std::nullopt
                                                                  : std::optional(job_format(own));
}

std::string bstat_line(const JobView& view, const Settings& settings, Instant now) {
    const Job& job = view.job;
    const Usage usage = job.usage();
    const std::string start =
        formatted("{:<10} {:<7} {:<10} {} {:>6}", job.submission, view.submission->owner.name,
                  view.spec().queue, short_name(view), job.attempt.started ? view.cpus() : 0);
    const auto seconds = job.elapsed(now).count();
    const std::string elapsed =
        formatted("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (settings.has("M")) {
        const Mib limit = job.attempt.allocation.at(0).memory;
        return formatted("{} {:>7} {:>7} {:>7} {:>7}\n", start, format_size(usage.memory),
                         format_size(usage.peak_memory), "-", limit > 0 ? format_size(limit) : "-");
    }
    if (!settings.has("C"))
        return formatted("{} {:<5} {:<12} {:>10}\n", start, status_of(view),
                         job.attempt.started ? short_time(job.attempt.started) : "      -",
                         elapsed);
    const double held = static_cast<double>(std::max<std::int64_t>(seconds, 1)) * view.cpus();
    return formatted("{} {:>10} {:>7.2f}\n", start, elapsed,
                     std::min(static_cast<double>(usage.cpu_time.count()) / 10 / held, 100.0));
}

}  // namespace

std::string bjobs_listing(const std::vector<const JobView*>& jobs, const Settings& settings,
                          const Viewpoint& from) {
    const auto format = chosen_format(settings, from.environment);
    if (settings.last_of({"l", "UF"}) != nullptr) return long_listing(jobs, from, false);
    if (settings.has("A")) return array_summary(jobs);

    const bool with_usage = settings.has("W");
    const bool wide = with_usage || settings.has("w");
    const bool with_reasons = settings.has("p") && !format;
    std::string text;
    for (const JobView* view : jobs) {
        each_row(*view, true, [&](const JobView& task) {
            text += format ? format->line(job_values(*format, task, from))
                           : usual_line(task, wide, with_usage);
            if (with_reasons && task.job.state == JobState::pending) text += pending_reasons(task);
            if (settings.has("s") && !format && task.job.is_suspended())
                text += formatted(" {};\n", suspend_reason(task.job));
        });
    }

    if (text.empty() || settings.has("noheader")) return text;
    if (format) return format->header() + text;
    return formatted("{}{}\n{}", kUsualHeader,
                     with_usage ? "  PROJ_NAME CPU_USED MEM SWAP PIDS START_TIME FINISH_TIME" : "",
                     text);
}

std::vector<Record> bjobs_records(const std::vector<const JobView*>& jobs,
                                  const std::vector<JobRef>& missing, const Settings& settings,
                                  const Viewpoint& from) {
    const auto format = chosen_format(settings, from.environment);
    if (!format) fail(Code::usage, "-json needs a list of fields", "add: -o 'jobid stat'");

    std::vector<Record> records;
    for (const JobView* view : jobs)
        each_row(*view, true, [&](const JobView& task) {
            records.push_back(format->record(job_values(*format, task, from)));
        });
    for (const JobRef& job : missing)
        records.push_back(
            {{"JOBID", job_id(job)}, {"ERROR", formatted("Job <{}> is not found", job_id(job))}});
    return records;
}

std::string bstat_listing(const std::vector<const JobView*>& jobs, const Settings& settings,
                          Instant now) {
    const bool running_only = settings.last_of({"C", "M"}) != nullptr;
    std::string text;
    for (const JobView* view : jobs) {
        if (running_only && !view->job.on_node()) continue;
        each_row(*view, true,
                 [&](const JobView& task) { text += bstat_line(task, settings, now); });
    }

    std::string_view rest =
        settings.has("C") ? "   ELAPSED   EFFIC" : "STAT  START_TIME      ELAPSED";
    if (settings.has("M")) rest = "    MEM     MAX     AVG     LIM";
    return text.empty()
               ? text
               : formatted("JOBID      USER    QUEUE      JOB_NAME   NALLOC {}\n{}", rest, text);
}

}  // namespace berth::lsf
