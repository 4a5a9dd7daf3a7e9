#include "client/operations/explain.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "client/checks/diagnosis.h"
#include "client/connection/cluster.h"
#include "client/operations/job_log.h"
#include "os/files.h"

namespace berth::operations {
namespace {

checks::TimeOptions time_options(Cluster& cluster, const JobView& view) {
    if (view.job.state != JobState::timed_out) return {};
    const Site site = cluster.site().site;
    const Queue* queue = site.find_queue(view.spec().queue);
    return {.longest = queue == nullptr ? std::nullopt : queue->max_time,
            .can_continue = site.engine.kind != Dialect::pbs && site.engine.kind != Dialect::lsf};
}

checks::Diagnosis cause_of_waiting(const Explanation& explanation) {
    const JobView& view = explanation.view;
    for (const Finding& finding : view.submission->findings) {
        if (view.wait == Wait::approval && is_among(finding.rule, view.submission->awaited))
            return {.cause = finding.rule, .message = finding.message, .fix = finding.fix};
    }

    Strings texts;
    for (const Reason& reason : view.reasons) texts.push_back(reason.text);
    return {.cause = view.wait == Wait::none ? "" : std::string(name_of(view.wait)),
            .message = join(texts, "; "),
            .fix = explanation.remedies.empty() ? "" : explanation.remedies[0].command};
}

LogFile latest_runs_log(const Job& job, Stream stream) {
    const Logs logs = job.attempt.logs.value_or(Logs{});
    return stream == Stream::error ? logs.error : logs.output;
}

bool keeps_nothing(const LogFile& log) { return log.path.empty() || log.path == "/dev/null"; }

std::optional<std::string> end_through_controller(BerthCluster& cluster, const Job& job,
                                                  Stream stream, bool on_node) {
    const LogRequest request{
        .job = job.ref(), .error = stream == Stream::error, .on_node = on_node};
    LogPiece piece;
    try {
        piece = JobLog(cluster, request).read(-kLogEnd);
    } catch (const Failure&) {
        return std::nullopt;  // the rest of the explanation does not need the log
    }
    if (piece.kind == LogFileKind::missing || piece.kind == LogFileKind::other) return std::nullopt;

    // The controller gives all the runs of a job that repeats as one log.
    const std::int64_t from_earlier_runs =
        latest_runs_log(job, stream).offset - (piece.start + piece.offset);
    if (piece.kind == LogFileKind::regular && from_earlier_runs > 0)
        piece.bytes.erase(0, static_cast<std::size_t>(from_earlier_runs));
    return std::move(piece.bytes);
}

std::optional<std::string> end_of_own_file(const LogFile& log) {
    if (!is_regular_file(log.path)) return std::nullopt;
    const Fd file = Fd::try_open(log.path, O_RDONLY);
    if (!file) return std::nullopt;

    const off_t size = lseek(file.get(), 0, SEEK_END);
    lseek(file.get(), std::max(size - kLogEnd, log.offset), SEEK_SET);
    return read_some(file.get());
}

}  // namespace

LogReader own_log_reader(Cluster& cluster) {
    return [&cluster](const Job& job, Stream stream) -> std::optional<std::string> {
        const LogFile log = latest_runs_log(job, stream);
        if (keeps_nothing(log)) return "";
        if (LogSource* source = cluster.log_source())
            return source->read({{log.path, -kLogEnd}}).at(0).bytes;
        if (exists(log.path)) return end_of_own_file(log);
        return end_through_controller(dynamic_cast<BerthCluster&>(cluster), job, stream,
                                      /*on_node=*/true);
    };
}

LogReader delegated_log_reader(BerthCluster& cluster) {
    return [&cluster](const Job& job, Stream stream) -> std::optional<std::string> {
        if (keeps_nothing(latest_runs_log(job, stream))) return "";
        return end_through_controller(cluster, job, stream, /*on_node=*/false);
    };
}

Why explain(Cluster& cluster, const JobRef& job, const LogReader& read_log) {
    Why why{.explanation = cluster.explain(job)};
    const JobView& view = why.explanation.view;
    if (!view.job.finished()) {
        why.cause = cause_of_waiting(why.explanation);
        return why;
    }

    const std::optional<std::string> output = read_log(view.job, Stream::output);
    const std::optional<std::string> errors = read_log(view.job, Stream::error);
    why.has_unread_log = !output || !errors;
    why.cause = checks::diagnose(view, output.value_or(""), errors.value_or(""),
                                 time_options(cluster, view))
                    .value_or(checks::Diagnosis{});
    return why;
}

}  // namespace berth::operations
