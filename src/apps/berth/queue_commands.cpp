// berth queue, show, logs, cancel, hold, release and requeue.
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <map>

#include "apps/berth/commands.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/follow.h"
#include "apps/berth/foreign/commands.h"
#include "client/views/job_table.h"
#include "client/views/json.h"
#include "client/operations/select_cluster.h"
#include "client/views/wording.h"
#include "base/format.h"
#include "base/paths.h"
#include "model/efficiency.h"
#include "os/clock.h"

namespace berth {
namespace {

constexpr std::chrono::hours kRecent{24 * 7};

std::vector<JobView> find_job(Cluster& cluster, const CommandLine& line) {
    require_operands(line, 1, 1);
    const JobRef job = parse_job(line.operands.front());
    auto tasks = cluster.list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));
    return tasks;
}

std::string count_by_state(const std::vector<JobView>& tasks) {
    std::map<std::string, int> counts;
    for (const JobView& task : tasks) counts[state_word(task.job)] += task.job.size();
    Strings parts;
    for (const auto& [state, count] : counts) parts.push_back(formatted("{} {}", count, state));
    return join(parts, ", ");
}

void add_run_fields(Table& table, const JobView& view) {
    const Job& job = view.job;
    const auto when = [](Instant at) { return format_time(at, "%Y-%m-%d %H:%M:%S"); };
    if (job.attempt.started) table.add_field("started", when(*job.attempt.started));
    if (job.outcome) table.add_field("ended", when(job.outcome->at));
    if (job.attempt.started || view.spec().time_limit)
        table.add_field("time", time_used(view, now()));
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

std::string describe_job(const std::vector<JobView>& tasks) {
    const JobView view = as_one(tasks);
    const JobSpec& spec = view.spec();
    const bool several = tasks.size() > 1;
    Table table;
    table.add_field("job", view.job.ref().text());
    table.add_field("name", spec.name);
    table.add_field("state",
                    several ? count_by_state(tasks)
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
    table.add_field("submitted", format_time(view.submission->submitted, "%Y-%m-%d %H:%M:%S"));
    if (!several) add_run_fields(table, view);

    const std::string file =
        spec.program.command.empty() ? "stdin" : base_name(spec.program.command);
    const std::string findings = render_findings(view.submission->findings, file, output_palette());
    return table.render(output_palette()) + (several ? "\n" + job_table({{.jobs = tasks}}) : "") +
           (findings.empty() ? "" : "\n" + findings);
}

int act_command(const CommandLine& line, Verb verb, std::string_view done) {
    const bool all = line.settings.has_if_known("all");
    require_operands(line, all ? 0 : 1, all ? 0 : std::numeric_limits<std::size_t>::max());
    ActRequest request{.verb = verb};
    for (const auto& operand : line.operands) request.filter.jobs.push_back(parse_job(operand));

    const auto results = chosen_cluster(line.settings)->act(request).results;
    if (line.settings.has("json")) print(json::results(results));
    int exit_code = 0;
    for (const auto& [job, error] : results) {
        if (error) {
            print_diagnosis(*error, "berth");
            exit_code = 1;
        } else {
            remark(formatted("{} job {}", done, job.text()));
        }
    }
    return exit_code;
}

}  // namespace

int queue_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    JobFilter filter;
    if (line.settings.has("all")) filter.finished_since = now() - kRecent;
    if (line.settings.has("all-sites")) return list_all_sites(line.settings, filter);
    const auto cluster = chosen_cluster(line.settings);
    filter.users = listed_users(line.settings, *cluster);
    const auto jobs = cluster->list(filter).jobs;
    print(line.settings.has("json") ? json::queue(jobs, now()) : job_table({{.jobs = jobs}}));
    if (jobs.empty() && !line.settings.has("all"))
        remark("no job is pending or running; --all adds finished ones");
    return 0;
}

int show_command(const CommandLine& line) {
    const auto tasks = find_job(*chosen_cluster(line.settings), line);
    print(line.settings.has("json") ? json::job(tasks, now()) : describe_job(tasks));
    return 0;
}

int logs_command(const CommandLine& line) {
    const auto cluster = chosen_cluster(line.settings);
    const auto tasks = find_job(*cluster, line);
    if (const JobView& first = tasks.front(); first.restricted) {
        fail(Code::denied,
             formatted("job {} belongs to {}", first.job.submission, first.submission->owner.name),
             "ask them for its output");
    }
    if (const JobView& first = tasks.front(); first.spec().session) {
        fail(Code::wrong_state,
             formatted("job {} is interactive, so its output went to its client", first.job.id),
             formatted("while it runs, take it over with: berth attach {}", first.job.id));
    }
    if (line.settings.has("follow")) {
        follow_job(*cluster, parse_job(line.operands.front()), {});
        return 0;
    }
    show_logs(*cluster, tasks);
    if (const JobView whole = as_one(tasks); std::ranges::none_of(
            tasks, [](const JobView& task) { return task.job.attempt.logs.has_value(); })) {
        print_error(formatted("berth: job {} has no output{}: {}\n", whole.job.ref().text(),
                              whole.job.state == JobState::pending ? " yet, as it waits" : "",
                              printable(describe_status(whole))));
    }
    return 0;
}

int cancel_command(const CommandLine& line) { return act_command(line, Verb::cancel, "cancelled"); }
int hold_command(const CommandLine& line) { return act_command(line, Verb::hold, "held"); }
int requeue_command(const CommandLine& line) {
    outlive_own_requeue();
    return act_command(line, Verb::requeue, "requeued");
}

int exempt_command(const CommandLine& line) { return act_command(line, Verb::exempt, "exempted"); }

int approve_command(const CommandLine& line) {
    if (!line.operands.empty()) return act_command(line, Verb::approve, "approved");
    auto jobs = local_cluster(Home::from_environment())->list({.states = {JobState::pending}}).jobs;
    JobId last = 0;
    std::erase_if(jobs, [&](const JobView& view) {
        return view.submission->awaited.empty() ||
               std::exchange(last, view.job.submission) == view.job.submission;
    });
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
    print(line.settings.has("json") ? json::queue(jobs, now()) : table.render(output_palette()));
    return 0;
}

int release_command(const CommandLine& line) {
    return act_command(line, Verb::release, "released");
}

}  // namespace berth
