// What the routes that answer once have in common with the one that goes on answering.
#pragma once

#include <string>

#include "apps/web/routes/routes.h"
#include "client/views/json/values.h"

namespace berth::web {

// queue.cpp
// From the parameters user, queue, state, node, job, approval, q, offset and limit, each after
// `prefix`.
PageRequest read_page_request(const WebRequest& request, const std::string& prefix = {});
// One object for each of the node's GPUs.
json::Json lanes_json(const NodeTimeline& timeline);
json::Json reservation_json(const NodeReservation& reservation);

// live.cpp
WebResponse stream_changes(const Call& call);

}  // namespace berth::web
