#include "client/operations/change.h"

#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "client/checks/check.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/jobs.h"
#include "client/operations/run_checks.h"
#include "controller/admission/entitlement.h"
#include "controller/admission/targets.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "os/files.h"

namespace berth::operations {
namespace {

// Of an array, a task that waits, since the waiting tasks have the array's present request.
JobView job_to_change(Cluster& cluster, const JobRef& job) {
    const auto tasks = find_job(cluster, job);
    return *std::ranges::max_element(
        tasks, {}, [](const JobView& task) { return task.job.state == JobState::pending; });
}

// Checks the script's file as it is now, if it still exists. Only the controller has the copy that
// was submitted.
void refuse_what_cannot_run(const JobView& view, const Queue& queue, const SiteView& site) {
    JobSpec spec = view.spec();
    if (view.restricted || !spec.program.command.starts_with('/') ||
        !is_regular_file(spec.program.command))
        return;

    Findings findings;
    try {
        const Script script = read_script_file(spec.program.command);
        Origin origin = current_origin();
        origin.folder = spec.submit_folder;
        Draft draft = draft_job(spec.dialect, script, origin);
        spec.queue = queue.name;
        findings = run_checks(checks::Checker(script, origin, draft),
                              admission::preview_of(spec, site.site, site.nodes),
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

std::string queue_with_room(Cluster& cluster, const JobRef& job) {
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

std::vector<ActResult> act(Cluster& cluster, Verb verb, std::vector<JobRef> jobs) {
    return cluster.act({.verb = verb, .filter = {.jobs = std::move(jobs)}}).results;
}

void cancel_all_jobs(Cluster& cluster) {
    // A job may submit another as it is being cancelled, so this goes on until none is left.
    for (bool any_left = true; any_left;) {
        cluster.act({.verb = Verb::cancel, .everyones = true});

        any_left = false;
        for (const JobView& view : cluster.list({}).jobs) {
            if (view.wait == Wait::out_of_contact) continue;
            if (view.job.state == JobState::stopping) await_job(cluster, view.job.ref());
            any_left = true;
        }
    }
}

Findings change(BerthCluster& cluster, const JobRef& job, const Settings& options) {
    const auto find = [&] { return job_to_change(cluster, job); };
    return cluster.change({job, native::job_change(options, find)});
}

Reviser::Reviser(BerthCluster& cluster, const std::vector<JobRef>& jobs) : cluster_(cluster) {
    if (!jobs.empty()) views_ = cluster.list({.jobs = jobs}).jobs;
    for (std::size_t i = 0; i < views_.size(); ++i) {
        const Job& job = views_[i].job;
        by_id_.emplace(job.submission, i);
        if (job.id != job.submission) by_id_.emplace(job.id, i);
        if (job.tasks.size() == 1) single_tasks_[{job.submission, job.tasks.first()}] = i;
        if (job.tasks.size() > 1) sets_of_tasks_.emplace(job.submission, i);
    }
}

// Of several tasks, one that waits, since the waiting tasks have the array's present request.
const JobView* Reviser::find(const JobRef& job) const {
    const JobView* found = nullptr;
    const auto consider = [&](std::size_t position) {
        const JobView& view = views_[position];
        if (view.job.matches(job) && (found == nullptr || view.job.state < found->job.state))
            found = &view;
    };

    const auto [first, last] = (job.tasks.empty() ? by_id_ : sets_of_tasks_).equal_range(job.id);
    for (auto next = first; next != last; ++next) consider(next->second);
    if (job.tasks.empty()) return found;

    const auto end = single_tasks_.upper_bound({job.id, job.tasks.last()});
    for (auto next = single_tasks_.lower_bound({job.id, job.tasks.first()}); next != end; ++next)
        consider(next->second);
    return found;
}

Revision Reviser::revise(const JobRef& job,
                         const std::function<JobChange(const JobView&)>& change_of) {
    const JobView* view = find(job);
    if (view == nullptr) return {.refusal = no_such_job(job)};

    const JobChange wanted = change_of(*view);
    try {
        return {.findings = cluster_.change({job, wanted})};
    } catch (const Failure& failure) {
        if (failure.error().code == Code::unreachable) throw;
        return {.refusal = failure.error()};
    }
}

Move move_job(BerthCluster& cluster, const JobRef& job, const Destination& destination) {
    const JobView view = job_to_change(cluster, job);
    const std::string name = destination.queue ? *destination.queue : queue_with_room(cluster, job);
    const SiteView site = cluster.site();
    require_one_of(name, names_in(site.site.queues), "a queue");
    const Queue& queue = *site.site.find_queue(name);
    refuse_what_cannot_run(view, queue, site);

    const bool as_guest = !destination.outright && admission::may_be_guest(*view.submission, queue);
    const JobChange wanted = as_guest ? JobChange{.guest_in = name} : JobChange{.queue = name};
    return {.queue = name,
            .as_guest = as_guest,
            .may_requeue = view.spec().requeue != false,
            .findings = cluster.change({job, wanted})};
}

}  // namespace berth::operations
