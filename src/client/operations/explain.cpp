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

checks::Diagnosis main_cause(Cluster& cluster, const Explanation& explanation,
                             const LogReader& read_log) {
    const JobView& view = explanation.view;
    if (view.job.finished()) {
        return checks::diagnose(view, read_log(view.job, Stream::output),
                                read_log(view.job, Stream::error), time_options(cluster, view))
            .value_or(checks::Diagnosis{});
    }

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

// The rest of the explanation does not need the log, so a failure gives none.
std::string end_through_controller(BerthCluster& cluster, const LogRequest& request) {
    try {
        return JobLog(cluster, request).read(-kLogEnd).bytes;
    } catch (const Failure&) {
        return {};
    }
}

}  // namespace

LogReader own_log_reader(Cluster& cluster) {
    return [&cluster](const Job& job, Stream stream) -> std::string {
        const Logs logs = job.attempt.logs.value_or(Logs{});
        const LogFile& log = stream == Stream::error ? logs.error : logs.output;
        if (LogSource* source = cluster.log_source())
            return source->read({{log.path, -kLogEnd}}).at(0).bytes;

        if (!log.path.empty() && !exists(log.path)) {
            return end_through_controller(
                dynamic_cast<BerthCluster&>(cluster),
                {.job = job.ref(), .error = stream == Stream::error, .on_node = true});
        }
        if (!is_regular_file(log.path)) return {};
        const Fd file = Fd::try_open(log.path, O_RDONLY);
        const off_t size = lseek(file.get(), 0, SEEK_END);
        lseek(file.get(), std::max(size - kLogEnd, log.offset), SEEK_SET);
        return read_some(file.get());
    };
}

LogReader delegated_log_reader(BerthCluster& cluster) {
    return [&cluster](const Job& job, Stream stream) -> std::string {
        return end_through_controller(cluster,
                                      {.job = job.ref(), .error = stream == Stream::error});
    };
}

Why explain(Cluster& cluster, const JobRef& job, const LogReader& read_log) {
    Why why{.explanation = cluster.explain(job)};
    why.cause = main_cause(cluster, why.explanation, read_log);
    return why;
}

}  // namespace berth::operations
