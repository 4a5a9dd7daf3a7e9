// What a token's owner can do to jobs, and an operator to nodes.
#include "apps/web/routes/routes.h"
#include "base/format.h"
#include "client/operations/change.h"
#include "client/views/json.h"

namespace berth::web {
namespace {

template <Verb Which>
WebResponse act_on_job(const Call& call) {
    const auto results = operations::act(*call.cluster, Which, {call.job()});
    if (const auto& error = results.at(0).error) return refusal(*error);
    return {.body = json::results(results)};
}

WebResponse operate_on_node(const Call& call, Operation operation, std::string reason,
                            std::string_view result) {
    call.cluster->administer(
        {.operation = operation, .nodes = {call.subject}, .text = std::move(reason)});
    return {.body = json::variables({{"done", formatted("{}: {}", call.subject, result)}})};
}

WebResponse drain_node(const Call& call) {
    std::string reason(trim(call.request.body, " \t\r\n"));
    if (reason.empty()) reason = "drained by " + call.cluster->tokens({}).user;
    return operate_on_node(call, Operation::drain, std::move(reason),
                           "drained; running jobs go on");
}

WebResponse resume_node(const Call& call) {
    return operate_on_node(call, Operation::resume, {}, "back in service");
}

}  // namespace

Endpoints action_endpoints() {
    return {{"POST", "jobs/*/cancel", act_on_job<Verb::cancel>},
            {"POST", "jobs/*/hold", act_on_job<Verb::hold>},
            {"POST", "jobs/*/release", act_on_job<Verb::release>},
            {"POST", "jobs/*/requeue", act_on_job<Verb::requeue>},
            {"POST", "jobs/*/approve", act_on_job<Verb::approve>},
            {"POST", "nodes/*/drain", drain_node},
            {"POST", "nodes/*/resume", resume_node}};
}

}  // namespace berth::web
