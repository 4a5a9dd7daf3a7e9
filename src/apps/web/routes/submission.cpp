#include "apps/web/routes/submission.h"

#include <unistd.h>

#include "apps/web/routes/routes.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/operations/drafting.h"
#include "client/operations/lifecycle.h"
#include "client/operations/submit.h"
#include "client/views/job_document.h"
#include "client/views/json.h"
#include "model/rerun.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::web {
namespace {

// The job keeps this, which tells a retry from another job with the same key.
std::string submit_line_of(const json::JobDocument& job) {
    return "POST /api/v1/jobs " + job.fingerprint;
}

// The prefix keeps callers' keys apart from those that berth's commands make up.
std::string key_of(const WebRequest& request) {
    constexpr std::size_t kLongestKey = 200;
    if (request.idempotency_key.size() > kLongestKey)
        fail(Code::bad_value, "the Idempotency-Key is too long",
             formatted("keep it within {} bytes; a UUID will do", kLongestKey));
    return request.idempotency_key.empty() ? random_token() : "api:" + request.idempotency_key;
}

void change_to_job_folder(const std::string& folder) {
    const std::string path = resolve_in_home(own_home_folder(), folder);
    if (chdir(path.c_str()) == 0) return;
    fail(Code::bad_value, formatted("cannot start in {}: {}", in_quotes(path), errno_text(errno)),
         "name a folder of yours that the controller's host can see");
}

PreparedJob prepare_job(const json::JobDocument& job) {
    change_to_job_folder(job.folder);
    const auto cluster = local_cluster(Home::from_environment());

    // The mask and the limits of this process are the controller's, and not the user's.
    const Origin here = operations::current_origin();
    Origin origin{.host = here.host,
                  .folder = here.folder,
                  .home = here.home,
                  .environment = job.environment,
                  .now = here.now,
                  .lsf = cluster->describe().lsf,
                  .platform = here.platform,
                  .command_line = submit_line_of(job),
                  .read_file = here.read_file};
    origin.environment.insert(here.environment.begin(), here.environment.end());
    const Draft draft = operations::draft_for_berth(job.options, job.script, origin);

    // git runs whatever programs a repository's settings name.
    if (draft.spec.snapshot && operations::is_someone_elses(Home::from_environment())) {
        fail(
            Code::unsupported,
            "on a shared cluster the API takes no snapshot, since that would run git as you on the "
            "controller's host",
            "leave the snapshot out, or use berth submit on a login node");
    }
    return operations::prepare(*cluster, draft, job.script);
}

// `submit_line` is what the job has if it was queued for this same request.
WebResponse answer_with_receipt(const Call& call, const Receipt& receipt,
                                const std::string& submit_line) {
    if (call.request.idempotency_key.empty()) return {201, json::receipt(receipt)};

    // Also after a submission, since an older controller does not say that it was a repeat.
    const auto submission = call.cluster->explain({.id = receipt.id}).view.submission;
    if (submission->spec.submit_line != submit_line) {
        return {422, json::error({.message = formatted("that Idempotency-Key was used for job {}, "
                                                       "which asked for something else",
                                                       receipt.id),
                                  .fix = "use a new key for each job"})};
    }
    if (!receipt.is_repeat) return {201, json::receipt(receipt)};
    return {200, json::receipt({.id = receipt.id,
                                .queue = submission->spec.queue,
                                .findings = submission->findings})};
}

WebResponse submit_job(const Call& call) {
    const json::JobDocument job = json::read_job_document(call.request.body);
    const std::string key = key_of(call.request);
    const PreparedJob prepared = call.cluster->prepare({.key = key, .job = call.request.body});
    const Receipt receipt = prepared.earlier == 0
                                ? call.cluster->submit_with_key(key, prepared)
                                : Receipt{.id = prepared.earlier, .is_repeat = true};
    return answer_with_receipt(call, receipt, submit_line_of(job));
}

// The job has been queued, so a failure here must not be taken for a refusal.
void try_to_keep_snapshot(BerthCluster& cluster, JobId job) {
    try {
        cluster.keep_snapshot({.job = {.id = job}});
    } catch (const Failure&) {
        return;  // the snapshot still stays until the job ends
    }
}

WebResponse rerun_job(const Call& call) {
    // A caller who sends options must not believe that they have been obeyed.
    const std::string_view body = trim(call.request.body, " \t\r\n");
    if (!body.empty() && body != "{}") {
        fail(Code::usage, "a job is run again exactly as it was, so this takes no body",
             "to change it, use: berth rerun JOB OPTION...");
    }

    const RerunRequest request{
        .key = key_of(call.request), .job = call.job(), .only_failed = call.request.flag("failed")};
    // This refuses a job whose snapshot has been removed.
    call.cluster->keep_snapshot({.job = request.job, .key = request.key});
    const Receipt receipt = call.cluster->rerun(request);
    try_to_keep_snapshot(*call.cluster, receipt.id);
    return answer_with_receipt(call, receipt, Rerun(request.job, request.only_failed).command());
}

}  // namespace

Endpoints submission_endpoints() {
    return {{"POST", "jobs", submit_job}, {"POST", "jobs/*/rerun", rerun_job}};
}

void run_job_preparer() {
    Channel channel(duplicate(STDOUT_FILENO));
    try {
        const std::string text = read_all(STDIN_FILENO, "the job", kLargestFile);
        channel.send(encode(Reply(prepare_job(json::read_job_document(text)))));
    } catch (const Failure& failure) {
        channel.send(encode(Reply(failure.error())));
    }
}

}  // namespace berth::web
