// Has a job's log read, with the asker's own rights.
#include "controller/core/controller.h"
#include "controller/server/server.h"
#include "model/repeats.h"

namespace berth::controller {

std::optional<LogPiece> ControllerServer::handle(const Asker& asker, const LogRequest& request) {
    const Job job = job_with_logs(state(), asker.caller, request.job);
    const Logs logs = logs_so_far(job).value_or(Logs{});
    const LogFile& log = request.error ? logs.error : logs.output;
    if (log.path.empty()) return LogPiece{};

    if (request.on_node) {
        agents_.read_log(latest_first_node(job), asker.link,
                         {.user = asker.caller.user, .log = {log.path}, .offset = request.offset});
        return kRepliesItself;
    }
    host_.start_user_helper(asker.link,
                            {.user = asker.caller.user, .log = log, .offset = request.offset});
    return kRepliesItself;
}

}  // namespace berth::controller
