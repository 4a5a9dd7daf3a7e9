#include "client/views/array_report.h"

#include "base/format.h"
#include "client/views/wording.h"

namespace berth::views {
namespace {

// "3,7-9,20,...".
std::string first_ranges(const IndexSet& tasks) {
    constexpr std::ptrdiff_t kMostRangesShown = 10;
    if (std::ssize(tasks.ranges) <= kMostRangesShown) return tasks.text();
    const IndexSet first{{tasks.ranges.begin(), tasks.ranges.begin() + kMostRangesShown}};
    return first.text() + ",...";
}

std::string describe_group(const FailureGroup& group, Palette palette) {
    const checks::Diagnosis& cause = group.cause;
    std::string text =
        formatted("{}: {}{}\n", counted(group.tasks.size(), "task"), printable(cause.message),
                  cause.cause.empty() ? "" : formatted(" [{}]", cause.cause));
    text += formatted("    tasks: {}\n", first_ranges(group.tasks));

    const bool shows_last_line = cause.evidence.empty() && !cause.last_lines.empty();
    const std::string& line = shows_last_line ? cause.last_lines.back() : cause.evidence;
    if (!line.empty())
        text += formatted("    log of {}: {}\n", group.example.text(), printable(line));
    if (group.unread > 0)
        text += formatted("    the logs of {} of them were not read\n", group.unread);
    return text + render_fix(cause.fix, palette);
}

}  // namespace

std::string describe_counts(const TaskSummary& summary) {
    Strings parts;
    for (const TaskCount& count : summary.counts)
        parts.push_back(formatted("{} {}", count.tasks, count.word));
    return join(parts, ", ");
}

std::string describe_failures(const ArrayReport& report, Palette palette) {
    std::string text;
    for (const FailureGroup& group : report.failures) text += describe_group(group, palette);
    return text;
}

bool has_several_jobs(const TaskSummary& summary) {
    return summary.leader.job.size() < summary.total();
}

JobView whole_of(const TaskSummary& summary) {
    return has_several_jobs(summary) ? as_whole_array(summary.leader) : summary.leader;
}

}  // namespace berth::views
