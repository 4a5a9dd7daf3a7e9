// GET live: a subscription's updates as server-sent events. docs/reference/api.md has their keys.
#include <atomic>
#include <memory>

#include "apps/web/routes/queue.h"
#include "base/format.h"
#include "client/connection/subscription.h"

namespace berth::web {
namespace {

using json::Json;

// Counts a live stream for as long as it is open, and refuses one past the limit.
class StreamCount {
public:
    StreamCount() {
        if (count.fetch_add(1) < kMostLiveStreams) return;
        count.fetch_sub(1);
        fail(Code::too_often,
             formatted("this server has {} live pages open already", kMostLiveStreams),
             "try again later, or start a server of your own with: berth web");
    }
    StreamCount(const StreamCount&) = delete;
    StreamCount& operator=(const StreamCount&) = delete;
    ~StreamCount() { count.fetch_sub(1); }

private:
    static inline std::atomic<int> count = 0;
};

struct LiveStream {
    StreamCount counted;
    Strings page_names;
    bool has_timeline = false;
    std::unique_ptr<Subscription> subscription;
};

// An event's data must be on one line.
std::string server_event(std::string_view name, const Json& data) {
    return formatted("event: {}\ndata: {}\n\n", name,
                     data.dump(-1, ' ', false, Json::error_handler_t::replace));
}

Json site_json(const ClusterView& cluster) {
    Json site;
    site["notice"] = json::or_null(cluster.notice);
    site["reservations"] = json::list_of(cluster.reservations, reservation_json);
    site["sized_resources"] = cluster.sized_counts;
    site["sized_resources"].push_back(kScratch);
    site["licenses"] = Json::object();
    for (const LicenseUse& license : cluster.licenses)
        site["licenses"][license.name] = {{"total", license.total}, {"used", license.used}};
    return site;
}

template <class Part, class Convert>
void add_node_changes(Json& update, const char* key, const std::vector<Part>& parts,
                      const Subscription::Changes::OfNodes& changes, Convert convert) {
    if (!changes.is_whole && changes.positions.empty()) return;
    Json changed = Json::array();
    for (const std::size_t position : changes.positions)
        changed.push_back(convert(parts[position]));
    update[key]["whole"] = changes.is_whole;
    update[key]["changed"] = std::move(changed);
}

// A row is known by the id of its job's own record, which each task of an array has too.
Json page_changes_json(const QueuePage& page, const Subscription::Changes::OfPage& changes,
                       Instant now) {
    Json json{{"total", page.total}, {"tasks", page.tasks}, {"endings", page.endings}};
    if (changes.has_new_order)
        json["rows"] = json::list_of(page.jobs, [](const JobView& view) { return view.job.id; });
    json["changed"] = Json::array();
    for (const JobView& view : page.jobs) {
        if (!changes.jobs.contains(view.job.id)) continue;
        Json& changed = json["changed"].emplace_back();
        changed["row"] = view.job.id;
        changed["job"] = json::job_value(view, now);
    }
    return json;
}

Json update_json(LiveStream& stream) {
    Subscription& subscription = *stream.subscription;
    const Subscription::Changes changes = subscription.take_changes();
    const ClusterView& cluster = subscription.cluster();

    Json update{{"now", json::timestamp(cluster.clock)}};
    if (changes.has_cluster) update["site"] = site_json(cluster);
    add_node_changes(update, "nodes", cluster.nodes, changes.nodes, json::node_value);
    add_node_changes(update, "timeline", subscription.timeline(), changes.timeline,
                     [](const NodeTimeline& timeline) {
                         Json node{{"name", timeline.node}};
                         node["lanes"] = lanes_json(timeline);
                         return node;
                     });
    if (stream.has_timeline) update["unplanned"] = subscription.unplanned();

    for (std::size_t page = 0; page < changes.pages.size(); ++page) {
        if (!changes.pages[page].has_changed) continue;
        update["pages"][stream.page_names[page]] =
            page_changes_json(subscription.page(page), changes.pages[page], cluster.clock);
    }
    return update;
}

// While the controller is stalled, its connection is kept, so that fresh data follows at once when
// it goes on.
void send_updates(LiveStream& stream, const WriteBody& write) {
    constexpr Seconds kLongestStall{60};
    Subscription& subscription = *stream.subscription;
    try {
        std::string event = server_event("update", update_json(stream));
        while (write(event) && subscription.silence() < kLongestStall) {
            const bool has_update = subscription.receive(kLongestUpdateSilence);
            event = has_update ? server_event("update", update_json(stream))
                               : server_event("stalled", Json::object());
        }
    } catch (const Failure& failure) {
        // The controller ends every subscription now and then, which is no error.
        if (failure.error().code == Code::try_again) return;
        const WebResponse refused = refusal(failure.error());
        Json error = Json::parse(refused.body);
        error["status"] = refused.status;
        write(server_event("error", error));
    }
}

}  // namespace

WebResponse stream_changes(const Call& call) {
    const auto stream = std::make_shared<LiveStream>();
    SubscribeRequest request{.nodes = call.request.flag("nodes"),
                             .timeline = call.request.flag("timeline"),
                             .is_staying = true};
    stream->has_timeline = request.timeline;
    stream->page_names = items(call.request.text("pages"));
    for (const std::string& name : stream->page_names)
        request.pages.push_back(read_page_request(call.request, name + "."));
    stream->subscription = call.cluster->subscribe(request);

    return {.type = "text/event-stream",
            .stream = [stream](const WriteBody& write) { send_updates(*stream, write); }};
}

}  // namespace berth::web
