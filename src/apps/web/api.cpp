#include "apps/web/api.h"

#include <algorithm>
#include <array>

#include "apps/web/submission.h"
#include "base/format.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "client/operations/change.h"
#include "client/operations/explain.h"
#include "client/operations/jobs.h"
#include "client/views/json.h"
#include "client/views/wording.h"

namespace berth::web {
namespace {

constexpr std::string_view kApiRoot = "/api/v1/";
constexpr std::int64_t kLargestPage = 10'000;
constexpr Millis kNotWorthKeeping{20};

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

WebResponse refusal(int status, std::string message, std::string fix = {}) {
    return {status, json::error({.message = std::move(message), .fix = std::move(fix)})};
}

WebResponse refusal(const Error& error) {
    switch (error.code) {
    case Code::bad_token: return {401, json::error(error)};
    case Code::denied: return {403, json::error(error)};
    case Code::no_such_job: return {404, json::error(error)};
    case Code::wrong_state:
    case Code::job_finished: return {409, json::error(error)};
    case Code::too_often: return {429, json::error(error)};
    case Code::unreachable:
        return {503, json::error({.code = error.code,
                                  .message = "the controller does not answer",
                                  .fix = "running jobs go on; try again in a moment"})};
    case Code::internal:
    case Code::system:
    case Code::disk_full: return {500, json::error(error)};
    default: return {400, json::error(error)};
    }
}

std::int64_t number_in(const WebRequest& request, std::string_view name, std::int64_t usual,
                       std::int64_t least, std::int64_t most) {
    try {
        return request.query.contains(name)
                   ? parse_number(variable(request.query, name), least, most)
                   : usual;
    } catch (const Failure& failure) {
        failure.error().message = formatted("{}: {}", name, failure.what());
        throw;
    }
}

bool flag_in(const WebRequest& request, std::string_view name) {
    const std::string value = variable(request.query, name);
    if (!value.empty())
        require_one_of(value, {"true", "false", "1", "0"}, formatted("a value of {}", name));
    return value == "true" || value == "1";
}

void require_states(const Strings& wanted) {
    Strings known;
    for (int state = 0; state <= static_cast<int>(JobState::ended); ++state)
        known.emplace_back(name_of(static_cast<JobState>(state)));
    for (const auto& state : wanted) require_one_of(state, known, "a state");
}

std::string page_of(const std::vector<JobView>& jobs, const WebRequest& request) {
    const auto offset = static_cast<std::size_t>(number_in(request, "offset", 0, 0, INT32_MAX));
    const auto limit = static_cast<std::size_t>(number_in(request, "limit", 1000, 0, kLargestPage));
    const Strings filter = items(variable(request.query, "q"), " ");
    const auto accepts = [&](std::string_view name) {
        return [wanted = items(variable(request.query, name))](std::string_view value) {
            return wanted.empty() || is_among(value, wanted);
        };
    };
    const auto user = accepts("user");
    const auto queue = accepts("queue");
    const auto state = accepts("state");

    std::vector<JobView> page;
    require_states(items(variable(request.query, "state")));
    std::size_t total = 0;
    std::int64_t tasks = 0;
    for (const JobView& view : jobs) {
        if (!user(view.submission->owner.name) || !queue(view.spec().queue) ||
            !state(name_of(view.job.state)) || !views::fits_filter(view, filter))
            continue;
        tasks += view.job.size();
        if (total >= offset && page.size() < limit) page.push_back(view);
        ++total;
    }
    return json::page(page, total, tasks, now());
}

std::string log_of(BerthCluster& cluster, const JobRef& job, const WebRequest& request) {
    const std::string stream =
        request.query.contains("stream") ? variable(request.query, "stream") : "stdout";
    require_one_of(stream, {"stdout", "stderr"}, "a stream");
    const std::int64_t offset =
        number_in(request, "offset", -2 * operations::kLogEnd, 0, std::int64_t{1} << 46U);

    LogPiece piece = cluster.read_log({job, stream == "stderr", offset});
    // The start of a character is left for the next piece, unless no more of it can come.
    const std::size_t cut_short = incomplete_ending(piece.bytes);
    if (cut_short > 0 && (piece.offset + std::ssize(piece.bytes) < piece.size ||
                          !cluster.explain(job).view.job.finished()))
        piece.bytes.resize(piece.bytes.size() - cut_short);
    return log_json(piece, offset < 0);
}

std::string why_of(BerthCluster& cluster, const JobRef& job) {
    const operations::Why why =
        operations::explain(cluster, job, operations::delegated_log_reader(cluster));
    return json::why(why.explanation, why.cause);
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

}  // namespace

std::optional<WebResponse> Api::refusal_of(const WebRequest& request, Body body) {
    if (request.token.empty())
        return refusal(
            401, "this needs a token",
            "get one with 'berth token', and send the header: Authorization: Bearer TOKEN");
    if (request.is_from_elsewhere) return refusal(403, "another site's page may not use this API");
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

WebResponse Api::answer(const WebRequest& request) {
    try {
        if (request.method == "GET" && request.path == "/metrics") return metrics_of(home_);
        // The page that signs one in, which is the same for every cluster.
        const auto file = request.path.ends_with(".json")
                              ? std::nullopt
                              : asset(request.path == "/" ? "/index.html" : request.path);
        if (request.method == "GET" && file) return *file;
        if (auto refused = refusal_of(request, Body::plain)) return std::move(*refused);
        return answer_for_owner(request);
    } catch (const std::exception& problem) {
        return refusal(error_of(problem));
    }
}

WebResponse Api::answer_for_owner(const WebRequest& request) {
    const auto cluster = delegated_cluster(home_, request.token);
    const Strings parts = request.path.starts_with(kApiRoot)
                              ? items(request.path.substr(kApiRoot.size()), "/")
                              : Strings{};
    if (parts.size() > 1 && parts.size() <= 3 && parts[0] == "jobs")
        return about_job(*cluster, request, parts);

    const std::string route = request.method + " " + join(parts, "/");
    if (route == "GET me") {
        return {200, caller_json(cluster->tokens({}), cluster->describe().name)};
    }
    if (route == "GET nodes") {
        const ClusterView view = cluster->describe_load();
        return {200, json::cluster(&view, {})};
    }
    if (route == "GET jobs")
        return {200, page_of(*jobs_for(*cluster, request.token, flag_in(request, "all")), request)};
    if (route == "GET timeline")
        return {200, timeline_json(cluster->describe(), *jobs_for(*cluster, request.token, false))};
    if (route == "GET usage")
        return {200,
                usage_json(*cluster, static_cast<int>(number_in(request, "days", 30, 1, 366)))};
    if (route == "GET guide") return {200, guide_json(cluster->site())};
    if (route == "GET openapi.json") return asset("/openapi.json").value_or(WebResponse{});
    if (route == "POST jobs") {
        WebResponse response = submit_job(*cluster, request);
        const std::scoped_lock lock(mutex_);
        listings_.clear();
        return response;
    }
    if (route == "POST check") {
        std::string findings = cluster->check({request.body, variable(request.query, "folder")});
        return {json::findings_in(findings) ? 200 : 400, std::move(findings)};
    }
    return refusal(404,
                   formatted("there is no route {} {}", request.method, in_quotes(request.path)),
                   "/api/v1/openapi.json lists them");
}

WebResponse Api::about_job(BerthCluster& cluster, const WebRequest& request, const Strings& parts) {
    const JobRef job = operations::parse_job(parts[1]);
    const std::string route = request.method + " " + (parts.size() > 2 ? parts[2] : "");
    if (route == "GET ") {
        const auto tasks = cluster.list({.jobs = {job}, .forecast = true}).jobs;
        return tasks.empty() ? refusal(no_such_job(job))
                             : WebResponse{200, json::job(tasks, now())};
    }
    if (route == "GET why") return {200, why_of(cluster, job)};
    if (route == "GET history") return {200, history_json(cluster.history(job))};
    if (route == "GET log") return {200, log_of(cluster, job, request)};
    for (const auto& [name, verb] : {std::pair("POST cancel", Verb::cancel),
                                     {"POST hold", Verb::hold},
                                     {"POST release", Verb::release}}) {
        if (route != name) continue;
        const auto results = operations::act(cluster, verb, {job});
        if (const auto& error = results.at(0).error) return refusal(*error);
        const std::scoped_lock lock(mutex_);
        listings_.clear();
        return {200, json::results(results)};
    }
    return refusal(404,
                   formatted("there is no route {} {}", request.method, in_quotes(request.path)),
                   "/api/v1/openapi.json lists them");
}

// Kept for each token apart, since each shows what only its owner may see.
Api::Jobs Api::jobs_for(BerthCluster& cluster, const std::string& token, bool with_finished) {
    {
        const std::scoped_lock lock(mutex_);
        std::erase_if(listings_,
                      [](const auto& entry) { return entry.second.fresh_until.passed(); });
        if (const auto kept = listings_.find({token, with_finished}); kept != listings_.end())
            return kept->second.jobs;
    }

    const Stopwatch taken;
    auto listed =
        cluster
            .list({.finished_since =
                       with_finished ? std::optional(now() - std::chrono::days{7}) : std::nullopt,
                   .forecast = true})
            .jobs;
    views::sort_for_watching(listed);
    Jobs jobs = std::make_shared<const std::vector<JobView>>(std::move(listed));
    const std::scoped_lock lock(mutex_);
    // A listing that was slow to make is kept for longer, so that watchers cannot tie the
    // controller up.
    constexpr int kRestForEachAnswer = 10;
    if (taken.elapsed() > kNotWorthKeeping && jobs->size() > 500)
        listings_[{token, with_finished}] = {jobs, Deadline(kRestForEachAnswer * taken.elapsed())};
    return jobs;
}

}  // namespace berth::web
