#include "client/operations/job_log.h"

#include <utility>

#include "base/format.h"
#include "client/operations/jobs.h"
#include "model/repeats.h"
#include "model/wording.h"

namespace berth::operations {

std::string_view name_of(LogStatus status) {
    switch (status) {
    case LogStatus::ok: return "ok";
    case LogStatus::empty: return "empty";
    case LogStatus::not_started: return "not_started";
    case LogStatus::never_launched: return "never_launched";
    case LogStatus::interactive: return "interactive";
    case LogStatus::in_stdout: return "in_stdout";
    case LogStatus::missing: return "missing";
    case LogStatus::discarded: return "discarded";
    case LogStatus::not_a_file: return "not_a_file";
    case LogStatus::node_unavailable: return "node_unavailable";
    case LogStatus::earlier_run: return "earlier_run";
    case LogStatus::not_readable: return "not_readable";
    case LogStatus::someone_elses: return "someone_elses";
    }
    return "ok";
}

JobLog::JobLog(BerthCluster& cluster, LogRequest request)
    : cluster_(cluster), request_(std::move(request)) {
    // Or the offsets would depend on which host reads.
    if (request_.origin == LogOrigin::usual) request_.origin = LogOrigin::job_start;
}

LogPiece JobLog::read(std::int64_t offset, const LogOptions& options) {
    request_.offset = offset;
    request_.options = options;
    LogPiece piece = cluster_.read_log(request_);
    if (piece.kind != LogFileKind::missing || request_.on_node) return piece;

    LogRequest to_node = request_;
    to_node.on_node = true;
    try {
        piece = cluster_.read_log(to_node);
    } catch (const Failure& failure) {
        const Code code = failure.error().code;
        if (code != Code::wrong_state && code != Code::unsupported) throw;
        node_failure_ = failure.error();
        return piece;
    }

    request_.on_node = true;
    // An older agent does not say what it has found.
    if (piece.kind == LogFileKind::unknown && piece.size == 0) piece.kind = LogFileKind::missing;
    return piece;
}

const JobView& JobLog::view() {
    if (!view_) view_ = find_job(cluster_, request_.job).front();
    return *view_;
}

LogStatus JobLog::why_denied() {
    return view().restricted ? LogStatus::someone_elses : LogStatus::not_readable;
}

LogCondition JobLog::condition_without_logs() {
    const Job& job = view().job;
    if (view().spec().session)
        return {LogStatus::interactive, "the job is interactive, so its output goes to its client"};
    if (!job.finished()) {
        return {LogStatus::not_started,
                job.run_number() > 1 ? "the job is waiting to run again, and its log shows then"
                                     : "the job has not started yet"};
    }
    if (job.run_number() > 1) {
        return {
            LogStatus::earlier_run,
            "the job's last run never began; the output of the earlier ones is still in its file"};
    }
    return {LogStatus::never_launched, "the job has no log, since it " + describe_ending(view())};
}

LogCondition JobLog::condition(const LogPiece& piece) {
    if (piece.size > 0) return {};

    const Job& job = view().job;
    const std::optional<Logs> logs = logs_so_far(job);
    if (!logs) return condition_without_logs();
    const std::string path = printable(request_.error ? logs->error.path : logs->output.path);
    if (path.empty()) return {LogStatus::in_stdout, "stderr goes to the same file as stdout"};

    if (node_failure_) {
        return {
            LogStatus::node_unavailable,
            formatted("the controller's host does not have {}. Unless it has been deleted, {}; {}",
                      path, node_failure_->message, node_failure_->fix)};
    }
    if (piece.kind == LogFileKind::missing)
        return {LogStatus::missing, path + " has been deleted or moved"};
    if (piece.kind == LogFileKind::null_device || path == "/dev/null")
        return {LogStatus::discarded, "this output goes to /dev/null, so none of it is kept"};
    if (piece.kind == LogFileKind::other)
        return {LogStatus::not_a_file, path + " is not a regular file, so it cannot be read back"};

    if (job.outcome && job.outcome->cause == Cause::launch_failed && job.run_number() == 1)
        return {LogStatus::never_launched,
                "the job has no log, since it " + describe_ending(view())};
    return {LogStatus::empty,
            job.finished() ? "the job wrote nothing here" : "the job has written nothing here yet"};
}

}  // namespace berth::operations
