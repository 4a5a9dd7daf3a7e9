// qstat's two tables of jobs.
#include <algorithm>

#include "base/format.h"
#include "base/utf8.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

// Cut text ends in a star.
std::string cell(std::string_view text, std::size_t columns) {
    const std::string shown = printable(text);
    if (count_characters(shown) <= columns) return left_aligned(shown, columns);
    return formatted("{}*", first_characters(shown, columns - 1));
}

// A cut id gets no star, so that a tool can still match it against the whole id.
std::string id_cell(std::string_view id, std::size_t columns) {
    return left_aligned(id.substr(0, std::max(columns, id.find('.'))), columns);
}

std::string hours_and_minutes(Seconds time) {
    return formatted("{:02}:{:02}", time.count() / 3600, time.count() / 60 % 60);
}

// The percentage of an array's tasks that have ended, or of a job's time limit that has passed.
std::string percent_done(const Row& row, Instant now) {
    const JobSpec& spec = row.view.spec();
    std::int64_t ended = 0;
    for (const JobView* task : row.tasks) ended += task->job.finished() ? task->job.size() : 0;
    if (!row.tasks.empty()) return std::to_string(100 * ended / spec.array.size());
    if (row.view.job.finished()) return "100";
    if (!spec.time_limit || !row.view.job.attempt.started) return "--";
    return std::to_string(
        std::min<std::int64_t>(100 * row.view.job.elapsed(now) / *spec.time_limit, 100));
}

std::string brief_line(const Row& row, const Settings& settings, Instant now) {
    const JobSpec& spec = row.view.spec();
    const bool wide = settings.has("w");
    const std::size_t name_width = wide ? 15 : 16;
    const std::string used = row.view.job.attempt.started ? cpu_time(row.view.job) : "0";
    return formatted("{} {} {}  {:>8} {} {}\n", id_cell(row.id, wide ? 30 : 17),
                     cell(spec.name, name_width), cell(row.view.submission->owner.name, name_width),
                     settings.has("p") ? percent_done(row, now) + " " : used, row.state,
                     cell(spec.queue, name_width));
}

// The nearer the start is, the more exactly it is given.
std::string start_estimate(const JobView& view, Instant now) {
    if (!view.forecast) return "--";
    const Instant start = view.forecast->start;
    if (format_time(start, "%F") == format_time(now, "%F")) return format_time(start, "%H:%M");
    return start - now < std::chrono::hours{24 * 7}
               ? format_time(start, "%a").substr(0, 2) + format_time(start, " %H")
               : format_time(start, "%b");
}

std::string brief_header(bool wide) {
    if (wide) {
        return "Job id                         Name            User             Time Use S Queue\n"
               "-----------------------------  --------------- ---------------  -------- - "
               "---------------\n";
    }
    return "Job id            Name             User              Time Use S Queue\n"
           "----------------  ---------------- ----------------  -------- - -----\n";
}

std::string wider_header(std::string_view server, bool wide) {
    const std::size_t id = wide ? 30 : 15;
    const std::size_t word = wide ? 15 : 8;
    const std::size_t name = wide ? 15 : 10;
    const auto rule = [](std::size_t length) { return std::string(length, '-'); };
    return formatted("\n{}: \n{}Req'd  Req'd   Elap\n", server,
                     std::string(id + word + word + name + (wide ? 24 : 19), ' ')) +
           formatted("{} {} {} {} {} Memory Time  S Time\n", cell("Job ID", id),
                     cell("Username", word), cell("Queue", word), cell("Jobname", name),
                     wide ? "SessID   NDS  TSK  " : "SessID NDS TSK") +
           formatted("{} {} {} {} {} ------ ----- - -----\n", rule(id), rule(word), rule(word),
                     rule(name), wide ? "-------- ---- -----" : "------ --- ---");
}

std::string memory_cell(Mib memory, const Settings& settings) {
    constexpr Mib kMegaword = 8;
    if (memory == 0) return "-- ";
    if (settings.has("G")) return formatted("{}gb", (memory + 1023) / 1024);
    if (settings.has("M")) return formatted("{}mw", (memory + kMegaword - 1) / kMegaword);
    return size_text(memory);
}

std::string wider_line(const Row& row, const Settings& settings, Instant now) {
    const JobSpec& spec = row.view.spec();
    const Job& job = row.view.job;
    const bool wide = settings.has("w");
    const std::string session =
        job.attempt.script_pid == 0 ? "-- " : std::to_string(job.attempt.script_pid);
    const std::string elapsed = job.attempt.started ? hours_and_minutes(job.elapsed(now)) : "-- ";
    std::string line = formatted(
        "{} {} {} {} {} {} {} {:>6.6} {:>5} {} {:>5}", id_cell(row.id, wide ? 30 : 15),
        cell(row.view.submission->owner.name, wide ? 15 : 8), cell(spec.queue, wide ? 15 : 8),
        cell(spec.name, wide ? 15 : 10), right_aligned(session, wide ? 8 : 6),
        right_aligned(std::to_string(spec.resources.pieces()), wide ? 4 : 3),
        right_aligned(std::to_string(row.view.cpus()), wide ? 5 : 3),
        memory_cell(spec.resources.memory(), settings),
        spec.time_limit ? hours_and_minutes(*spec.time_limit) : "-- ", row.state,
        settings.has("T") ? start_estimate(row.view, now) : elapsed);

    const std::string_view gap = settings.has("1") ? " " : "\n   ";
    if (settings.has("n"))
        line +=
            formatted("{}{}", gap, job.attempt.allocation.empty() ? " -- " : exec_host(row.view));
    if (settings.has("s")) line += formatted("{}{}", gap, printable(comment(row)));
    return line + "\n";
}

bool is_wider(const Settings& settings) {
    return settings.last_of({"a", "u", "i", "r", "H", "n", "s", "T", "G", "M"}) != nullptr;
}

}  // namespace

std::string qstat_header(const Settings& settings, const Viewpoint& from) {
    std::string text = is_wider(settings) ? wider_header(from.cluster, settings.has("w"))
                                          : brief_header(settings.has("w"));
    if (settings.has("p")) text = replaced(text, "Time Use", " % done ");
    if (!settings.has("T")) return text;

    // "Est" stands above "Start", on a line of its own.
    const std::size_t heading = text.rfind('\n', text.find("Req'd")) + 1;
    text.insert(heading, std::string(text.find("Elap", heading) - heading, ' ') + "Est\n");
    return replaced(text, "   Elap\n", "   Start\n");
}

std::string qstat_line(const Row& row, const Settings& settings, const Viewpoint& from) {
    return (is_wider(settings) ? wider_line : brief_line)(row, settings, from.now);
}

}  // namespace berth::pbs
