// berth change and berth move.
#include <algorithm>

#include "apps/berth/console.h"
#include "client/views/json.h"
#include "apps/berth/sharing/commands.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "base/suggest.h"
#include "client/checks/check.h"
#include "controller/admission/entitlement.h"
#include "controller/admission/targets.h"
#include "dialects/common/revision.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "os/files.h"

namespace berth {
namespace {

JobView job_to_change(BerthCluster& cluster, const JobRef& job) {
    const auto tasks = cluster.list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));
    return *std::ranges::max_element(
        tasks, {}, [](const JobView& task) { return task.job.state == JobState::pending; });
}

// Each keeps what it had, so the totals change.
void set_nodes(Resources& resources, int nodes) {
    if (resources.chunks.size() > 1 || !resources.hosts())
        fail(Code::unsupported, "the job does not ask for the same on each of a number of nodes",
             "use: scontrol update job=JOB NumNodes=N");
    if (resources.spread != Spread::scatter && resources.pieces() > 1)
        return reshape(resources, {.nodes = nodes, .tasks_per_node = resources.tasks()});
    resources.spread = Spread::scatter;
    resources.most_hosts = 0;
    resources.chunks[0].count = nodes;
    check_bounds(resources);
    Phrasing& phrasing = resources.phrasing;
    if (phrasing.tasks) phrasing.tasks = resources.tasks();
    if (phrasing.gpus) phrasing.gpus = resources.gpus();
}

int report_change(const CommandLine& line, const Findings& findings, const std::string& news) {
    if (line.settings.has("json")) {
        print(json::findings(findings));
    } else {
        print_error(render_findings(findings, "berth", {}));
        print(printable(news) + "\n");
    }
    return 0;
}

// Goes by the script's file as it is now, if it still has one. The job's own copy is the
// controller's.
void refuse_what_cannot_run(const JobView& view, const Queue& queue, const SiteView& site) {
    JobSpec spec = view.spec();
    if (view.restricted || !spec.program.command.starts_with('/') ||
        !is_regular_file(spec.program.command))
        return;
    Findings findings;
    try {
        const Script script = read_script(spec.program.command);
        Origin origin = current_origin();
        origin.folder = spec.submit_folder;
        Draft draft = draft_job(spec.dialect, script, origin);
        spec.queue = queue.name;
        findings = checks::Checker(script, origin, draft)
                       .findings(admission::preview_of(spec, site.site, site.nodes),
                                 view.submission->owner.name);
    } catch (const Failure&) {
        return;  // the command was a program, or the file has changed
    }
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::error && !is_among(finding.rule, spec.silenced))
            fail(Code::cannot_run, formatted("{} [{}]", finding.message, finding.rule),
                 formatted("{}; to move it as it is, set BERTH_IGNORE={}", finding.fix,
                           finding.rule));
    }
}

std::string queue_with_room(BerthCluster& cluster, const JobRef& job) {
    const Explanation explanation = cluster.explain(job);
    if (explanation.view.job.state != JobState::pending)
        fail(error_about(job, Code::wrong_state, "has started", "only a waiting job can move"));
    for (const Remedy& remedy : explanation.remedies) {
        if (!remedy.queue.empty()) return remedy.queue;
    }
    fail(error_about(job, Code::wrong_state, "would start now in no other queue",
                     "name a queue, or see: berth why " + job.text()));
}

}  // namespace

int change_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Settings& settings = line.settings;
    if (settings.last_of({"time", "gpus", "cpus", "mem", "nodes", "account", "qos"}) == nullptr)
        fail(Code::usage, "berth change needs something to change",
             "for example: berth change 12 --time 2h");
    const JobRef job = parse_job(line.operands[0]);
    const auto cluster = local_cluster(Home::from_environment());
    JobChange change{.time_limit = settings.read("time", parse_duration),
                     .account = settings.text("account"),
                     .qos = settings.text("qos")};
    if (settings.last_of({"gpus", "cpus", "mem", "nodes"}) != nullptr) {
        Resources& resources =
            change.resources.emplace(job_to_change(*cluster, job).spec().resources);
        if (const auto nodes = settings.read("nodes", parse_positive)) set_nodes(resources, *nodes);
        native::resize(settings, resources);
    }
    return report_change(line, cluster->change({job, change}),
                         formatted("changed job {}", job.text()));
}

int move_command(const CommandLine& line) {
    require_operands(line, 1, 2);
    const JobRef job = parse_job(line.operands[0]);
    const auto cluster = local_cluster(Home::from_environment());
    const JobView view = job_to_change(*cluster, job);
    const std::string name =
        line.operands.size() > 1 ? line.operands[1] : queue_with_room(*cluster, job);
    const SiteView site = cluster->site();
    require_one_of(name, names_in(site.site.queues), "a queue");
    const Queue& queue = *site.site.find_queue(name);
    refuse_what_cannot_run(view, queue, site);
    if (line.settings.has("outright") || !admission::may_be_guest(*view.submission, queue))
        return report_change(line, cluster->change({job, {.queue = name}}),
                             formatted("moved job {} to queue {}", job.text(), name));
    return report_change(
        line, cluster->change({job, {.guest_in = name}}),
        formatted("job {} may now run as a guest of queue {}, and is {} if it must give way there",
                  job.text(), name, view.spec().requeue == false ? "cancelled" : "requeued"));
}

}  // namespace berth
