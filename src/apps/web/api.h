// The routes. assets/openapi.json describes those under /api/v1/.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "client/connection/cluster.h"
#include "os/clock.h"

namespace berth::web {

struct WebRequest {
    std::string method;
    std::string path;
    Environment query;
    std::string token;
    std::string body;
    std::string idempotency_key;
    bool is_from_elsewhere = false;  // a browser sent it for another origin's page
};

struct WebResponse {
    int status = 200;
    std::string body;
    std::string type = "application/json; charset=utf-8";
};

enum class Body : std::uint8_t { plain, too_large, encoded };

// Called from many threads.
class Api {
public:
    void use(Home home) { home_ = std::move(home); }
    WebResponse answer(const WebRequest& request);
    // Before its body is read.
    std::optional<WebResponse> refusal_of(const WebRequest& request, Body body);

private:
    using Jobs = std::shared_ptr<const std::vector<JobView>>;
    struct Listing {
        Jobs jobs;
        Deadline fresh_until{Millis{0}};
    };

    WebResponse answer_for_owner(const WebRequest& request);
    WebResponse about_job(BerthCluster& cluster, const WebRequest& request, const Strings& parts);
    Jobs jobs_for(BerthCluster& cluster, const std::string& token, bool with_finished);

    Home home_{"."};
    std::mutex mutex_;
    std::map<std::pair<std::string, bool>, Listing> listings_;
};

// api_json.cpp
std::string timeline_json(const ClusterView& cluster, const std::vector<JobView>& jobs);
std::string history_json(const History& history);
std::string log_json(const LogPiece& piece, bool is_from_the_end);
std::string usage_json(BerthCluster& cluster, int count);
std::string caller_json(const TokenReply& caller, const std::string& site);
std::string guide_json(const SiteView& site);

// metrics.cpp. `cluster` is null if the controller does not answer.
std::string metrics_text(const ClusterView* cluster);

}  // namespace berth::web
