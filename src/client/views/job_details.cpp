#include "client/views/job_details.h"

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/views/findings.h"
#include "client/views/job_table.h"
#include "client/views/table.h"
#include "client/views/wording.h"
#include "model/efficiency.h"
#include "model/repeats.h"
#include "os/clock.h"

namespace berth::views {
namespace {

void add_run_fields(Table& table, const JobView& view) {
    const Job& job = view.job;
    const auto when = [](Instant at) { return format_time(at, "%Y-%m-%d %H:%M:%S"); };
    if (job.run_number() > 1) table.add_field("run", std::to_string(job.run_number()));
    if (job.attempt.started) table.add_field("started", when(*job.attempt.started));
    if (job.outcome) table.add_field("ended", when(job.outcome->at));
    if (job.attempt.started || view.spec().time_limit)
        table.add_field("time", time_used(view, now()));
    if (job.on_node() && job.attempt.hung_since) {
        table.add_field("hung since", when(*job.attempt.hung_since));
        table.add_field("evidence", hang_evidence(job));
    }
    table.add_field("GPU fault", job.attempt.gpu_fault);
    if (job.on_node()) table.add_field("was told", job.attempt.notice.text);
    table.add_field("last run", gpu_trouble_in_last_run(view));
    if (job.finished()) table.add_field("ran on", describe_allocation(job.attempt.allocation));
    if (const auto efficiency = efficiency_of(view)) {
        table.add_field("used", describe_use(*efficiency));
        table.add_field("would fit", fitting_options(*efficiency));
    }
    if (job.preemptions > 0) table.add_field("gave way", counted(job.preemptions, "time"));
    if (!job.attempt.logs) return;
    table.add_field(job.attempt.logs->error.path.empty() ? "output" : "stdout",
                    job.attempt.logs->output.path);
    table.add_field("stderr", job.attempt.logs->error.path);
}

// "214 files of /home/me/proj, at commit 3f2a1b9 with changes".
std::string describe_snapshot(const Snapshot& snapshot) {
    constexpr std::size_t kShortCommit = 12;
    if (snapshot.store.empty()) return "taken at submission";
    std::string text = formatted("{} of {}", counted(snapshot.files, "file"), snapshot.project);
    if (snapshot.commit.empty()) return text;
    return formatted("{}, at commit {}{}", text, snapshot.commit.substr(0, kShortCommit),
                     snapshot.differs_from_commit ? " with changes" : "");
}

void add_feature_fields(Table& table, const JobSpec& spec) {
    table.add_field("snapshot", spec.snapshot ? describe_snapshot(*spec.snapshot) : "");
    table.add_field("runs again", describe(spec.repeats));
    table.add_field("health check", spec.health_check ? spec.health_check->command : "");
}

}  // namespace

void JobDetails::add(JobView task) {
    constexpr std::size_t kMostListed = 1000;
    const auto has_completed = [](const JobView& one) {
        return one.job.state == JobState::completed;
    };
    if (tasks_.size() == kMostListed) {
        ++left_out_;
        if (has_completed(task)) return;
        const auto dullest = std::ranges::find_if(tasks_, has_completed);
        if (dullest == tasks_.end()) return;
        tasks_.erase(dullest);
    }
    tasks_.push_back(std::move(task));
}

std::string JobDetails::render(const ArrayReport& report, Palette palette) const {
    const JobView view = whole_of(report.summary);
    const JobSpec& spec = view.spec();
    const bool several = has_several_jobs(report.summary);

    Table table;
    table.add_field("job", view.job.ref().text());
    table.add_field("name", spec.name);
    table.add_field("state",
                    several ? describe_counts(report.summary)
                            : formatted("{}: {}", state_word(view.job), describe_status(view)),
                    colour_of(view.job.state));
    table.add_field("user", view.submission->owner.name);
    table.add_field("queue", join(view.submission->queues(), ", "));
    table.add_field("QOS", spec.qos);
    table.add_field("reservation", spec.reservation);
    table.add_field("account", spec.account);
    table.add_field("comment", spec.comment);
    table.add_field("dialect", std::string(name_of(spec.dialect)));
    table.add_field("asks for", describe(spec.resources));
    table.add_field("command", spec.program.command);
    table.add_field("folder", spec.program.folder);
    add_feature_fields(table, spec);
    table.add_field("submitted", format_time(view.submission->submitted, "%Y-%m-%d %H:%M:%S"));
    if (!several) add_run_fields(table, view);

    const std::string file =
        spec.program.command.empty() ? "stdin" : base_name(spec.program.command);
    const std::string findings = render_findings(view.submission->findings, file, palette);

    std::string text = table.render(palette);
    if (several) text += "\n" + job_table({{.jobs = tasks_}}, palette);
    if (left_out_ > 0) text += formatted("and {} more; --json has them all\n", left_out_);
    // After the tasks, so that it is still on the screen when they have scrolled past.
    if (several && !report.failures.empty()) text += "\n" + describe_failures(report, palette);
    return text + (findings.empty() ? "" : "\n" + findings);
}

std::string describe_request(const Draft& draft, const Script& script, Palette palette) {
    const JobSpec& spec = draft.spec;
    const bool limited = spec.time_limit.value_or(Seconds{0}) > Seconds{0};
    const std::string throttle =
        spec.array_limit > 0 ? formatted(", {} at a time", spec.array_limit) : "";

    Table table;
    table.add_field("dialect", std::string(name_of(spec.dialect)));
    table.add_field("name", spec.name);
    table.add_field("queue", spec.queue);
    table.add_field("account", spec.account);
    table.add_field("resources", describe(spec.resources));
    table.add_field("tasks",
                    spec.resources.tasks() > 1 ? std::to_string(spec.resources.tasks()) : "");
    table.add_field("time limit",
                    limited ? format_duration(spec.time_limit.value_or(Seconds{0})) : "");
    table.add_field("array", spec.array.empty() ? "" : spec.array.text() + throttle);
    table.add_field("not before", spec.not_before ? format_iso_time(*spec.not_before) : "");
    table.add_field("held", spec.hold ? "yes" : "");
    table.add_field("starts in", spec.program.folder);
    add_feature_fields(table, spec);
    table.add_field(spec.streams.joined ? "output" : "stdout", spec.streams.output);
    table.add_field("stderr", spec.streams.joined ? "" : spec.streams.error);

    const std::string findings = render_findings(draft.findings, script.label(), palette);
    return table.render(palette) + (findings.empty() ? "" : "\n" + findings);
}

}  // namespace berth::views
