#include "client/views/job_table.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/utf8.h"
#include "client/views/table.h"
#include "client/views/wording.h"
#include "model/task_summary.h"
#include "os/clock.h"

namespace berth::views {

namespace {

// The views that make one row of the table.
using JobRow = std::vector<const JobView*>;

std::vector<JobRow> rows_of(const std::vector<JobView>& jobs, ArrayRows array_rows) {
    std::vector<JobRow> rows;
    std::map<JobId, std::size_t> row_of_array;
    for (const JobView& view : jobs) {
        std::size_t row = rows.size();
        if (array_rows == ArrayRows::one && !view.job.tasks.empty())
            row = row_of_array.try_emplace(view.job.submission, row).first->second;
        if (row == rows.size()) rows.emplace_back();
        rows[row].push_back(&view);
    }
    return rows;
}

// "2 running, 90 pending", and why the pending ones wait.
std::string summary_of_tasks(const JobRow& tasks) {
    std::map<std::pair<JobState, std::string>, int> counts;
    std::string reason;
    for (const JobView* task : tasks) {
        counts[{task->job.state, state_word(task->job)}] += task->job.size();
        if (reason.empty() && task->job.state == JobState::pending && !task->job.held)
            reason = formatted(" ({})", describe_status(*task));
    }

    Strings parts;
    for (const auto& [state, count] : counts) {
        parts.push_back(
            formatted("{} {}{}", count, state.second, state.second == "pending" ? reason : ""));
    }
    return join(parts, ", ");
}

}  // namespace

std::string job_table(const std::vector<SiteJobs>& sites, Palette palette, ArrayRows rows) {
    constexpr std::size_t kLongestName = 24;
    const Instant at = now();
    const bool several_users = std::ranges::any_of(sites, [](const SiteJobs& site) {
        return std::ranges::any_of(
            site.jobs, [](const JobView& view) { return view.submission->owner.uid != geteuid(); });
    });

    Table table;
    table.add_header({sites.empty() || !sites[0].site.empty() ? "SITE" : "", "JOB", "NAME",
                      several_users ? "USER" : "", "STATE", "GPUS", "CPUS", "TIME", "DETAIL"});
    for (const SiteJobs& site : sites) {
        for (const JobRow& row : rows_of(site.jobs, rows)) {
            const JobView& view = **std::ranges::max_element(
                row, {}, [](const JobView* task) { return rank_in_array(task->job); });
            const bool is_summary = row.size() > 1;
            const std::string& name = view.spec().name;
            table.add({{site.site},
                       {is_summary ? std::to_string(view.job.submission) : view.job.ref().text()},
                       {count_characters(name) > kLongestName
                            ? formatted("{}...", first_characters(name, kLongestName - 3))
                            : name},
                       {several_users ? view.submission->owner.name : ""},
                       {state_word(view.job), colour_of(view.job.state)},
                       {gpus_cell(view)},
                       {std::to_string(view.cpus())},
                       {time_used(view, at)},
                       {is_summary ? summary_of_tasks(row) : describe_status(view)}});
        }
    }
    return table.render(palette);
}

std::string approval_table(const std::vector<JobView>& jobs, Palette palette) {
    Table table;
    table.add_header({"JOB", "USER", "QUEUE", "TASKS", "ASKS FOR", "TIME", "HELD BY"});
    for (const JobView& view : jobs) {
        const JobSpec& spec = view.spec();
        table.add({{std::to_string(view.job.submission)},
                   {view.submission->owner.name},
                   {spec.queue},
                   {std::to_string(std::max(spec.array.size(), 1))},
                   {describe(spec.resources)},
                   {spec.time_limit ? format_duration(*spec.time_limit) : "-"},
                   {join(view.submission->awaited, ", ")}});
    }
    return table.render(palette);
}

}  // namespace berth::views
