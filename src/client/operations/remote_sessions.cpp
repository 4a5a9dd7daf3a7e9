// Makes the command that starts an interactive job at a foreign site, or enters a running one.
#include "base/format.h"
#include "client/operations/remote_submission.h"
#include "client/operations/remote_submission_class.h"
#include "dialects/translate/container_launch.h"

namespace berth::operations {

std::string RemoteSubmission::session_code(Session session, std::optional<JobRef> job) {
    Strings arguments;
    if (!job) {
        submission_.spec.session = session;
        admit_by_site();
        if (!submission_.awaited.empty())
            fail(Code::site_rule,
                 formatted("the job needs consent by the rule {}", submission_.awaited[0]),
                 "ask for less, or submit it as a batch job");
        sync_files();
        observer_.on_sending(findings_);
        if (!draft_.spec.program.container.empty()) session.words = in_container(session.words);
        arguments = session_arguments(draft_.spec, view_.site.engine.kind);
    } else if (const auto tasks = cluster_.list({.jobs = {*job}}).jobs;
               tasks.size() != 1 || !tasks[0].job.on_node()) {
        fail(tasks.empty() ? no_such_job(*job)
                           : error_about(*job, Code::wrong_state, "is not one running job",
                                         "see: berth queue" + cluster_.site_option()));
    } else if (view_.site.engine.kind == Dialect::slurm) {
        job->id = tasks[0].job.id;
    }

    const Strings words =
        cluster_.driver().session(session, arguments, job ? std::optional(job->id) : std::nullopt);
    return formatted("cd -- {} && exec {}", shell_quoted(origin_.folder), shell_command(words));
}

Strings RemoteSubmission::in_container(const Strings& words) {
    if (view_.site.engine.kind != Dialect::slurm)
        fail(Code::unsupported, "a shell in a container needs berth or Slurm",
             "leave the image out, and run 'apptainer shell' in the job");

    fetch_images_there();
    return translation::session_in_container(
        words, draft_,
        {.is_followed = true, .container_command = view_.site.site_environment.container_command});
}

std::string prepare_remote_session(remote::ForeignCluster& cluster, const Settings& options,
                                   const Session& session, std::optional<JobRef> job,
                                   const Observer& observer) {
    if (options.has("node"))
        fail(Code::unsupported, "--node is not for a shell on another scheduler's site",
             "leave it out");

    const Script script =
        Script::from_words(session.words.empty() ? Strings{"shell"} : session.words);
    return RemoteSubmission(cluster, options, script, observer)
        .session_code(session, std::move(job));
}

}  // namespace berth::operations
