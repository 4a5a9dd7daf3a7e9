// Reads a job's log through the controller, wherever the file is, and says why there is none.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/connection/cluster.h"

namespace berth::operations {

enum class LogStatus : std::uint8_t {
    ok,
    empty,
    not_started,
    never_launched,
    interactive,
    in_stdout,  // stderr has no file of its own
    missing,
    discarded,  // it goes to /dev/null
    not_a_file,
    node_unavailable,
    earlier_run,  // an older controller has requeued the job, and has not kept its file's path
    // The controller refuses a request for these two.
    not_readable,
    someone_elses,
};

std::string_view name_of(LogStatus status);

struct LogCondition {
    LogStatus status = LogStatus::ok;
    std::string message;  // empty if the status is `ok`
};

class JobLog {
public:
    // `request` names the job, the stream and the origin.
    JobLog(BerthCluster& cluster, LogRequest request);

    // Asks the job's node if the controller's host does not have the file. A log that neither has
    // is empty.
    LogPiece read(std::int64_t offset, const LogOptions& options = {});
    // For the piece that was read last.
    LogCondition condition(const LogPiece& piece);
    // For a read that has failed with Code::denied.
    LogStatus why_denied();
    bool has_job_finished() { return view().job.finished(); }

private:
    const JobView& view();
    LogCondition condition_without_logs();

    BerthCluster& cluster_;
    LogRequest request_;
    std::optional<JobView> view_;
    std::optional<Error> node_failure_;
};

}  // namespace berth::operations
