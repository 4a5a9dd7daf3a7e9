// What a token's owner can do to jobs.
#include "apps/web/routes/routes.h"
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

}  // namespace

Endpoints action_endpoints() {
    return {{"POST", "jobs/*/cancel", act_on_job<Verb::cancel>},
            {"POST", "jobs/*/hold", act_on_job<Verb::hold>},
            {"POST", "jobs/*/release", act_on_job<Verb::release>}};
}

}  // namespace berth::web
