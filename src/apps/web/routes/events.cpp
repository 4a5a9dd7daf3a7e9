// What has happened lately to one job or one node.
#include <limits>

#include "apps/web/routes/routes.h"
#include "client/views/json.h"

namespace berth::web {
namespace {

WebResponse latest_events(const Call& call, EventFilter filter) {
    const std::int64_t after =
        call.request.number("after", 0, 0, std::numeric_limits<std::int64_t>::max());
    return {.body = json::event_page(
                call.cluster->latest_events({.filter = std::move(filter), .after = after}))};
}

WebResponse list_job_events(const Call& call) { return latest_events(call, {.job = call.job()}); }

WebResponse list_node_events(const Call& call) {
    return latest_events(call, {.node = call.subject});
}

}  // namespace

Endpoints event_endpoints() {
    return {{"GET", "jobs/*/events", list_job_events}, {"GET", "nodes/*/events", list_node_events}};
}

}  // namespace berth::web
