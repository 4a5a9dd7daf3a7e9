// The routes under /api/v1/, which assets/openapi.json describes. Each file here has one group.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "apps/web/http.h"
#include "client/connection/cluster.h"

namespace berth::web {

// One request with a token. The controller checks the token at every call of `cluster`. If an
// endpoint makes no call that succeeds, the token is checked before its answer leaves.
struct Call {
    const WebRequest& request;
    // Has the rights of the token's owner. A streamed answer may keep it.
    std::shared_ptr<BerthCluster> cluster;
    std::string subject;  // what stands for the * in the endpoint's path

    JobRef job() const;
};

struct Endpoint {
    std::string_view method;
    std::string_view path;  // like "jobs/*/why"
    WebResponse (*answer)(const Call& call);
};

using Endpoints = std::vector<Endpoint>;

Endpoints action_endpoints();
Endpoints event_endpoints();
Endpoints job_endpoints();
Endpoints log_endpoints();
Endpoints queue_endpoints();
Endpoints site_endpoints();
Endpoints step_endpoints();
Endpoints submission_endpoints();
Endpoints usage_endpoints();

}  // namespace berth::web
