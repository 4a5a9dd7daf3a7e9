// The columns of `squeue --steps`.
#include <array>

#include "base/format.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"

namespace berth::slurm {
namespace {

constexpr std::string_view kUsualStepFormat = "%.15i %.8j %.9P %.8u %.9M %N";

struct StepRow {
    const JobView& view;
    const ListedStep& step;
    const Viewpoint& from;
};

// clang-format off
constexpr auto kStepColumns = std::to_array<Column<StepRow>>({
    {'i', "stepid", "STEPID", [](const StepRow& r) { return job_id(r.view) + "." + r.step.id; }},
    {0, "jobid", "JOBID", [](const StepRow& r) { return std::to_string(r.view.job.id); }},
    {'j', "stepname", "NAME", [](const StepRow& r) { return r.step.record.name; }},
    {'P', "partition", "PARTITION", [](const StepRow& r) { return r.view.spec().queue; }},
    {'u', "username", "USER", [](const StepRow& r) { return r.view.submission->owner.name; }},
    {'U', "userid", "UID", [](const StepRow& r) { return std::to_string(r.view.submission->owner.uid); }},
    {'M', "timeused", "TIME", [](const StepRow& r) { return format_elapsed(r.step.elapsed(r.from.now)); }, true},
    {'l', "timelimit", "TIME_LIMIT", [](const StepRow& r) { return r.view.spec().time_limit ? format_elapsed(*r.view.spec().time_limit) : "UNLIMITED"; }, true},
    {'S', "starttime", "START_TIME", [](const StepRow& r) { return time_text(r.step.record.started, r.from); }},
    {'N', "nodes", "NODELIST", [](const StepRow& r) { return r.step.record.nodes; }},
    {'A', "numtasks", "TASKS", [](const StepRow& r) { return std::to_string(r.step.record.tasks); }},
    {0, "numcpus", "CPUS", [](const StepRow& r) { return std::to_string(r.step.record.cpus); }},
    {0, "stepstate", "STATE", [](const StepRow& r) { return std::string(r.step.state); }},
    {0, "cluster", "CLUSTER", [](const StepRow& r) { return r.from.cluster; }},
});
// clang-format on

}  // namespace

std::vector<StepOfJob> running_steps(const std::vector<const JobView*>& jobs,
                                     const std::vector<StepRef>& wanted) {
    std::vector<StepOfJob> running;
    for (const JobView* view : jobs) {
        std::vector<ListedStep> steps = steps_of(*view);
        // Here Slurm lists the script last.
        std::ranges::stable_partition(steps, all_digits, &ListedStep::id);
        for (ListedStep& step : steps) {
            if (!step.ended && is_wanted(wanted, view->job, step.id))
                running.push_back({view, std::move(step)});
        }
    }
    return running;
}

std::string step_listing(std::vector<StepOfJob> steps, const Settings& settings,
                         const Viewpoint& from) {
    const auto names = settings.text("Format");
    const Layout<StepRow> layout(
        kStepColumns,
        names ? parse_names(*names)
              : parse_letters(settings.text("format").value_or(std::string(kUsualStepFormat))),
        "job step");
    SortOrder(settings.text("sort").value_or(""))
        .sort(steps, [&](char letter, const StepOfJob& one) {
            return sort_column<StepRow>(kStepColumns, letter)
                .value({*one.view, one.step, {.now = from.now}});
        });

    std::string text;
    if (!settings.has("noheader")) layout.append(text, nullptr);
    for (const auto& [view, step] : steps) {
        const StepRow row{*view, step, from};
        layout.append(text, &row);
    }
    return text;
}

}  // namespace berth::slurm
