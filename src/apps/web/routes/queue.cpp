// The queue, the finished jobs, the nodes and the timeline, as they stand.
#include "apps/web/routes/queue.h"

#include <algorithm>

#include "base/suggest.h"
#include "client/connection/subscription.h"
#include "client/operations/jobs.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;
using json::list_of;
using json::timestamp;

std::vector<JobState> parse_states(const Strings& names) {
    Strings known;
    for (int state = 0; state <= static_cast<int>(JobState::ended); ++state)
        known.emplace_back(name_of(static_cast<JobState>(state)));

    std::vector<JobState> states;
    for (const std::string& name : names) {
        require_one_of(name, known, "a state");
        states.push_back(static_cast<JobState>(std::ranges::find(known, name) - known.begin()));
    }
    return states;
}

Json booking_json(const GpuBooking& booking) {
    return {{"job", booking.job.text()},
            {"name", booking.name},
            {"user", booking.owner.name},
            {"planned", booking.is_planned},
            {"start", timestamp(booking.start)},
            {"end", timestamp(booking.end)},
            {"fraction", booking.thousandths / 1000.0}};
}

// The finished jobs of the last week follow the others, as if they were all one list.
void add_last_week(BerthCluster& cluster, PageRequest wanted, QueuePage& page) {
    wanted.offset = static_cast<int>(std::max<std::int64_t>(wanted.offset - page.total, 0));
    wanted.limit -= static_cast<int>(page.jobs.size());
    FinishedPage finished = cluster.finished(
        {.page = wanted, .since = now() - std::chrono::days{7}, .counts_all = true});

    // A job may have finished between the two requests.
    for (JobView& view : finished.jobs) {
        const auto is_same = [&](const JobView& other) { return other.job.id == view.job.id; };
        if (std::ranges::none_of(page.jobs, is_same)) page.jobs.push_back(std::move(view));
    }
    page.total += finished.total;
    page.tasks += finished.tasks;
}

WebResponse list_jobs(const Call& call) {
    const PageRequest wanted = read_page_request(call.request);
    const bool wants_last_week = call.request.flag("all");
    QueuePage page = call.cluster->subscribe({.pages = {wanted}})->page(0);
    if (wants_last_week) add_last_week(*call.cluster, wanted, page);
    return {.body = json::page(page.jobs, static_cast<std::size_t>(page.total), page.tasks, now())};
}

WebResponse list_finished(const Call& call) {
    const PageRequest wanted = read_page_request(call.request);
    const FinishedPage page = call.cluster->finished({.page = wanted});
    const Instant at = now();
    return {.body = json::dump({{"now", timestamp(at)},
                                {"more", page.total > std::int64_t{wanted.offset} + wanted.limit},
                                {"jobs", list_of(page.jobs, [&](const JobView& view) {
                                     return json::job_value(view, at);
                                 })}})};
}

WebResponse list_nodes(const Call& call) {
    const ClusterView view = call.cluster->describe_load();
    return {.body = json::cluster(&view, {})};
}

WebResponse show_timeline(const Call& call) {
    const auto subscription = call.cluster->subscribe({.timeline = true});
    Json lanes = Json::array();
    for (const NodeTimeline& timeline : subscription->timeline()) {
        for (Json& lane : lanes_json(timeline)) lanes.push_back(std::move(lane));
    }

    Json answer;
    answer["now"] = timestamp(subscription->cluster().clock);
    answer["unplanned"] = subscription->unplanned();
    answer["lanes"] = std::move(lanes);
    answer["reservations"] = list_of(subscription->cluster().reservations, reservation_json);
    return {.body = json::dump(answer)};
}

}  // namespace

PageRequest read_page_request(const WebRequest& request, const std::string& prefix) {
    constexpr std::int64_t kUsualPage = 1000;
    PageRequest page{
        .query = {.users = items(request.text(prefix + "user")),
                  .queues = items(request.text(prefix + "queue")),
                  .states = parse_states(items(request.text(prefix + "state"))),
                  .words = items(request.text(prefix + "q"), " "),
                  .node = request.text(prefix + "node"),
                  .awaits_approval = request.flag(prefix + "approval")},
        .offset = static_cast<int>(request.number(prefix + "offset", 0, 0, INT32_MAX)),
        .limit = static_cast<int>(request.number(prefix + "limit", kUsualPage, 0, kLongestPage))};
    if (const std::string job = request.text(prefix + "job"); !job.empty())
        page.query.job = operations::parse_job(job);
    return page;
}

Json lanes_json(const NodeTimeline& timeline) {
    return list_of(timeline.gpus, [&](const GpuTimeline& gpu) {
        Json lane;
        lane["node"] = timeline.node;
        lane["gpu"] = gpu.index;
        lane["model"] = gpu.model;
        lane["available"] = gpu.is_available;
        lane["jobs"] = list_of(gpu.bookings, booking_json);
        return lane;
    });
}

Json reservation_json(const NodeReservation& reservation) {
    return {{"name", reservation.name},
            {"nodes", reservation.nodes},
            {"start", timestamp(reservation.from)},
            {"end", timestamp(reservation.until)},
            {"maintenance", reservation.is_for_maintenance()},
            {"users", reservation.users},
            {"accounts", reservation.accounts},
            {"reason", json::or_null(reservation.reason)}};
}

Endpoints queue_endpoints() {
    return {{"GET", "jobs", list_jobs},
            {"GET", "finished", list_finished},
            {"GET", "nodes", list_nodes},
            {"GET", "timeline", show_timeline},
            {"GET", "live", stream_changes}};
}

}  // namespace berth::web
