#include "client/operations/rerun.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "client/operations/jobs.h"
#include "client/operations/notify_targets.h"
#include "client/operations/remote_submission.h"
#include "client/operations/submit.h"
#include "client/remote/cluster.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "model/asked.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::operations {
namespace {

// The tasks that are to run again; empty outside an array.
IndexSet tasks_to_rerun(const JobRef& job, const std::vector<JobView>& views, bool only_failed) {
    std::vector<int> indices;
    bool has_any = false;
    for (const JobView& view : views) {
        if (only_failed && !has_failed(view.job)) continue;
        has_any = true;
        const IndexSet& tasks = view.job.tasks;
        std::ranges::copy((job.tasks.empty() ? tasks : tasks.shared_with(job.tasks)).list(),
                          std::back_inserter(indices));
    }
    if (!has_any)
        fail(error_about(job, Code::wrong_state, "has no task that has failed",
                         "leave out --failed"));

    std::ranges::sort(indices);
    return IndexSet::of(indices);
}

Script script_of(const JobSpec& spec, const std::string& text) {
    return {.path = spec.program.command, .text = text, .arguments = spec.program.arguments};
}

Receipt rerun_on_berth(BerthCluster& cluster, const JobView& old, const IndexSet& tasks,
                       const Settings& options, const Observer& observer) {
    Draft draft{.settings = Settings(conventions_of(old.spec().dialect).grammar),
                .spec = old.spec(),
                .payload = cluster.payload({.id = old.job.submission})};
    JobSpec& spec = draft.spec;
    ask_again(spec, asked_of(*old.submission));
    spec.array = tasks;
    spec.dependency = {};
    spec.precedes.clear();
    spec.not_before.reset();
    spec.deadline.reset();
    spec.hold = false;
    spec.submit_line = own_command_line();

    native::apply_overrides(options, draft);
    const Script script = script_of(spec, draft.payload.script);
    return submit_unchecked(cluster, std::move(draft), script, observer);
}

SavedRequest saved_request_of(remote::ForeignCluster& cluster, const JobView& view) {
    if (auto request = cluster.receipts().find_request(view.job.submission)) return *request;
    fail(error_about(view.job.ref(), Code::unsupported,
                     "was not submitted with berth from this host",
                     "submit its script with: berth submit" + cluster.site_option()));
}

// With no `tasks`, an array runs again whole.
Receipt rerun_on_site(remote::ForeignCluster& cluster, const JobView& old, const IndexSet& tasks,
                      const Settings& options, const Observer& observer) {
    const SavedRequest request = saved_request_of(cluster, old);
    const std::optional<Snapshot> snapshot =
        options.has("snapshot") ? std::nullopt : old.spec().snapshot;
    if (chdir(request.folder.c_str()) != 0) fail_errno("enter the job's folder", request.folder);

    const Grammar& grammar = options.grammar();
    Settings all(grammar);
    for (const std::string& word : request.options) {
        const auto [name, value, has_value] = cut(std::string_view(word).substr(2), '=');
        const bool is_dropped = is_among(name, {"after", "hold", "dependency", "failed"}) ||
                                (name == "sync" && snapshot) ||
                                (name == "notify" && options.has("notify"));
        if (!is_dropped && all.knows(name)) all.add(name, std::string(value));
    }
    all.add("dependency", "0");  // in the place of the script's own
    if (!tasks.empty()) {
        // PBS and LSF may know the tasks by other indices than the script does.
        if (cluster.site().site.engine.kind != Dialect::slurm)
            fail(Code::unsupported, "only the whole array can be run again on this site",
                 "name the tasks with --array");
        const int limit =
            cluster.receipts().find(old.job.submission).value_or(Submission{}).spec.array_limit;
        all.add("array", tasks.text() + (limit > 0 ? formatted("%{}", limit) : ""));
    }
    all.override_with(options);

    const Script script{.path = request.script_path,
                        .text = request.script,
                        .command = request.command,
                        .arguments = request.arguments};
    return submit_remote(cluster, all, script, observer, snapshot);
}

JobView own_job(const JobRef& job, const std::vector<JobView>& views) {
    if (views.front().submission->owner.uid != geteuid())
        fail(error_about(job, Code::denied, "belongs to " + views.front().submission->owner.name,
                         "ask them for its script"));
    return views.front();
}

}  // namespace

SavedRequest request_to_save(const Settings& options, const Script& script) {
    SavedRequest request{.folder = current_folder(),
                         .script_path = script.path,
                         .script = script.text,
                         .command = script.command,
                         .arguments = script.arguments};
    for (const Setting& setting : options.all()) {
        const Option& option = *setting.option;
        if (option.name == "notify") {
            // A rerun goes by what an @FILE held, since the file may be gone by then.
            for (const std::string& value : notify_values(setting.value))
                request.options.push_back("--notify=" + value);
            continue;
        }
        request.options.push_back(option.takes_value()
                                      ? formatted("--{}={}", option.name, setting.value)
                                      : formatted("--{}", option.name));
    }
    return request;
}

std::string submitted_script(Cluster& cluster, const JobRef& job) {
    const std::vector<JobView> views = find_job(cluster, job);
    const JobView& view = views.front();
    auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster);
    Script script;
    if (foreign == nullptr) {
        script = script_of(
            view.spec(),
            dynamic_cast<BerthCluster&>(cluster).payload({.id = view.job.submission}).script);
    } else {
        const SavedRequest request = saved_request_of(*foreign, own_job(job, views));
        script = {.text = request.script, .arguments = request.arguments};
    }

    const bool is_command =
        !script.arguments.empty() && script.text == Script::from_words(script.arguments).text;
    return is_command ? formatted("#!/bin/sh\nexec {}\n", shell_command(script.arguments))
                      : script.text;
}

Receipt rerun(Cluster& cluster, const JobRef& job, const Settings& options,
              const Observer& observer) {
    const std::vector<JobView> views = find_job(cluster, job);
    const JobView old = own_job(job, views);
    if (old.spec().session)
        fail(error_about(job, Code::unsupported, "is interactive", "start another"));
    if (options.has("dialect"))
        fail(Code::usage, "a job that is run again keeps its dialect", "leave out --dialect");

    const IndexSet tasks = tasks_to_rerun(job, views, options.has("failed"));
    if (auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster)) {
        const bool is_whole =
            job.id == old.job.submission && job.tasks.empty() && !options.has("failed");
        return rerun_on_site(*foreign, old, is_whole ? IndexSet{} : tasks, options, observer);
    }
    return rerun_on_berth(dynamic_cast<BerthCluster&>(cluster), old, tasks, options, observer);
}

}  // namespace berth::operations
