// Serves what the dashboard and `berth top` show.
#include "controller/server/server.h"

namespace berth::controller {

std::nullopt_t ControllerServer::handle(const Asker& /*asker*/,
                                        const SubscribeRequest& /*request*/) {
    fail(Code::unsupported, "this controller takes no subscriptions");
}

std::nullopt_t ControllerServer::handle(const Asker& /*asker*/,
                                        const FinishedRequest& /*request*/) {
    fail(Code::unsupported, "this controller does not search finished jobs");
}

}  // namespace berth::controller
