#include "apps/web/api.h"

#include <algorithm>
#include <array>

#include "apps/web/metrics.h"
#include "apps/web/routes/routes.h"
#include "base/format.h"
#include "client/operations/jobs.h"

namespace berth::web {
namespace {

constexpr std::string_view kApiRoot = "/api/v1/";

constexpr auto kAssets = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "assets.inc"
});

std::optional<WebResponse> asset(std::string_view path) {
    const auto* found =
        std::ranges::find(kAssets, path, &std::pair<std::string_view, std::string_view>::first);
    if (found == kAssets.end()) return std::nullopt;
    for (const auto& [suffix, type] : {std::pair(".html", "text/html"),
                                       {".js", "text/javascript"},
                                       {".css", "text/css"},
                                       {".svg", "image/svg+xml"}}) {
        if (path.ends_with(suffix))
            return WebResponse{200, std::string(found->second),
                               formatted("{}; charset=utf-8", type)};
    }
    return WebResponse{200, std::string(found->second)};
}

WebResponse metrics_of(const Home& home) {
    std::optional<ClusterView> cluster;
    try {
        cluster = local_cluster(home, Millis{0})->describe_load();
    } catch (const Failure&) {
        cluster.reset();
    }
    return {200, metrics_text(cluster ? &*cluster : nullptr),
            "text/plain; version=0.0.4; charset=utf-8"};
}

Endpoints all_endpoints() {
    Endpoints all{{"GET", "openapi.json",
                   [](const Call&) { return asset("/openapi.json").value_or(WebResponse{}); }}};
    for (const auto group :
         {action_endpoints, event_endpoints, job_endpoints, log_endpoints, queue_endpoints,
          site_endpoints, step_endpoints, submission_endpoints, usage_endpoints})
        std::ranges::copy(group(), std::back_inserter(all));
    return all;
}

// What can be refused without asking the controller.
std::optional<WebResponse> refusal_of_sender(const WebRequest& request) {
    if (request.token.empty())
        return refusal(
            401, "this needs a token",
            "get one with 'berth token', and send the header: Authorization: Bearer TOKEN");
    if (request.is_from_elsewhere) return refusal(403, "another site's page may not use this API");
    return std::nullopt;
}

WebResponse answer_by_route(const WebRequest& request, std::shared_ptr<BerthCluster> cluster) {
    static const Endpoints kEndpoints = all_endpoints();

    Strings parts = request.path.starts_with(kApiRoot)
                        ? items(request.path.substr(kApiRoot.size()), "/")
                        : Strings{};
    Call call{.request = request, .cluster = std::move(cluster)};
    // The second part of a path always names a job or a node.
    if (parts.size() > 1) {
        call.subject = parts[1];
        parts[1] = "*";
    }

    const std::string path = join(parts, "/");
    const auto endpoint = std::ranges::find_if(kEndpoints, [&](const Endpoint& one) {
        return one.method == request.method && one.path == path;
    });
    if (endpoint == kEndpoints.end()) {
        return refusal(
            404, formatted("there is no route {} {}", request.method, in_quotes(request.path)),
            "/api/v1/openapi.json lists them");
    }

    try {
        return endpoint->answer(call);
    } catch (const Failure& failure) {
        const Code code = failure.error().code;
        // Asking the controller about the token would only give the same again.
        if (code == Code::bad_token || code == Code::unreachable) throw;
        WebResponse refused = refusal(failure.error());
        if (code == Code::unknown_host && path.starts_with("nodes/")) refused.status = 404;
        return refused;
    }
}

}  // namespace

JobRef Call::job() const { return operations::parse_job(subject); }

std::optional<WebResponse> Api::refusal_of(const WebRequest& request, Body body) const {
    if (auto refused = refusal_of_sender(request)) return refused;
    try {
        delegated_cluster(home_, request.token)->tokens({});
    } catch (const Failure& failure) {
        return refusal(failure.error());
    }
    if (body == Body::too_large)
        return refusal(413, "the request is over 1 MiB", "use the berth command");
    if (body == Body::encoded)
        return refusal(411, "the body is in chunks or compressed",
                       "send it plain, with a Content-Length");
    return std::nullopt;
}

WebResponse Api::answer(const WebRequest& request) const {
    try {
        if (request.method == "GET" && request.path == "/metrics") return metrics_of(home_);
        // The page that signs one in, which is the same for every cluster.
        const auto file = request.path.ends_with(".json")
                              ? std::nullopt
                              : asset(request.path == "/" ? "/index.html" : request.path);
        if (request.method == "GET" && file) return *file;
        if (auto refused = refusal_of_sender(request)) return std::move(*refused);
        return answer_for_owner(request);
    } catch (const std::exception& problem) {
        return refusal(error_of(problem));
    }
}

// Most routes show that the token is good by their own first call, which saves a round trip.
WebResponse Api::answer_for_owner(const WebRequest& request) const {
    const std::shared_ptr<BerthCluster> cluster = delegated_cluster(home_, request.token);
    WebResponse response = answer_by_route(request, cluster);
    if (!cluster->has_answered()) cluster->tokens({});
    return response;
}

}  // namespace berth::web
