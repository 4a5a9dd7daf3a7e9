#include "client/operations/rerun.h"

#include <unistd.h>

#include "base/format.h"
#include "client/operations/jobs.h"
#include "client/operations/notify_targets.h"
#include "client/operations/remote_submission.h"
#include "client/operations/submit.h"
#include "client/remote/cluster.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "model/rerun.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::operations {
namespace {

Script script_of(const JobSpec& spec, const std::string& text) {
    return {.path = spec.program.command, .text = text, .arguments = spec.program.arguments};
}

Receipt rerun_on_berth(BerthCluster& cluster, const Rerun& again, const Settings& options,
                       const Observer& observer) {
    const Submission& original = again.original();
    Draft draft{.settings = Settings(conventions_of(original.spec.dialect).grammar),
                .spec = again.spec(),
                .payload = cluster.payload({.id = original.id})};
    draft.spec.submit_line = own_command_line();

    native::apply_overrides(options, draft);
    const Script script = script_of(draft.spec, draft.payload.script);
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
                 formatted("run all of it with: berth rerun {}{}", old.job.submission,
                           cluster.site_option()));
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
        require_own_script(job, *view.submission, geteuid());
        const SavedRequest request = saved_request_of(*foreign, view);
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
    Rerun again(job, options.has("failed"));
    for (const JobView& view : views) again.add(view, geteuid());
    if (options.has("dialect"))
        fail(Code::usage, "a job that is run again keeps its dialect", "leave out --dialect");

    if (auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster)) {
        const bool is_whole =
            job.id == again.original().id && job.tasks.empty() && !options.has("failed");
        return rerun_on_site(*foreign, views.front(), is_whole ? IndexSet{} : again.tasks(),
                             options, observer);
    }
    return rerun_on_berth(dynamic_cast<BerthCluster&>(cluster), again, options, observer);
}

}  // namespace berth::operations
