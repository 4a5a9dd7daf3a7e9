// Has a job's log read, with the asker's own rights.
#include "controller/core/controller.h"
#include "controller/server/server.h"
#include "model/repeats.h"

namespace berth::controller {
namespace {

bool counts_from_file_start(const LogRequest& request) {
    if (request.origin == LogOrigin::usual) return request.on_node;
    return request.origin == LogOrigin::file_start;
}

}  // namespace

std::optional<LogPiece> ControllerServer::handle(const Asker& asker, const LogRequest& request) {
    const Job job = job_with_logs(state(), asker.caller, request.job);
    const Logs logs = logs_so_far(job).value_or(Logs{});
    LogFile log = request.error ? logs.error : logs.output;
    if (log.path.empty()) return LogPiece{};
    if (counts_from_file_start(request)) log.offset = 0;

    const User& user = asker.caller.user;
    if (request.on_node) {
        agents_.read_log(
            latest_first_node(job), asker.link,
            {.user = user, .log = log, .offset = request.offset, .options = request.options});
    } else {
        host_.start_user_helper(
            asker.link,
            {.user = user, .log = log, .offset = request.offset, .options = request.options});
    }
    return kRepliesItself;
}

}  // namespace berth::controller
