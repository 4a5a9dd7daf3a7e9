// Works out what each subscriber has yet to be told.
//
//   State --Touched--> catch_up() --> QueueIndex, and the published nodes and timelines
//                                                 |
//   Subscriber: the revisions that it has seen -->+--> next_update()
//
// Whatever is the same for many subscribers is done once: a query's selection, a node's part, a
// job's encoding and the forecast. So a subscriber costs little more than the bytes that it is
// sent.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/core/access.h"
#include "controller/core/node_parts.h"
#include "controller/core/queue_index.h"
#include "controller/core/timeline.h"

namespace berth::controller {

// Refuses a page that is too long, or whose query is.
void check_page_request(const PageRequest& request);

struct Subscriber {
    struct Page {
        std::shared_ptr<QueueIndex::Selection> selection;
        Revision seen = 0;  // of the selection, when the page was last complete
        // As the subscriber has them.
        std::vector<QueueRow> rows;
        std::int64_t total = -1;
        std::int64_t tasks = -1;
        std::int64_t endings = 0;
        std::unordered_map<JobId, Revision> jobs;
        bool has_new_jobs = false;  // some have been sent since the page was last complete
    };

    SubscribeRequest request;
    Caller caller;
    bool is_operator = false;
    Revision seen_cluster = 0;
    Revision seen_nodes = 0;
    Revision seen_timeline = 0;
    std::int64_t unplanned = 0;
    std::vector<Page> pages;

    bool needs_forecast() const { return request.timeline || !pages.empty(); }
};

class Publisher {
public:
    // Call it at the start of each event in which the Publisher is used.
    void catch_up(State& state, Instant now);
    // The first catch_up() of a long queue is slow, unless this has been called in stretches until
    // it returned false.
    bool go_on_with_index(State& state, Instant now);
    // A forecast takes time in proportion to the queue, so the caller decides when to make one.
    bool is_forecast_stale(const State& state, Instant now) const;
    // Does a stretch of a forecast, which it begins if there is none. Returns whether there is
    // more.
    bool go_on_with_forecast(State& state, Instant now);
    bool is_forecasting() const { return finder_.has_value(); }
    void abandon_forecast() { finder_.reset(); }

    std::optional<QueuePlace> place_of(JobId id) const { return index_.place_of(id); }

    Subscriber subscribe(const State& state, const Caller& caller, const SubscribeRequest& request);
    // Empty if the subscriber is up to date.
    std::optional<Update> next_update(State& state, Subscriber& subscriber, Instant now);

private:
    void catch_up(State& state, Instant now, std::size_t most_submissions);
    void refresh_cluster(const State& state, Instant now);
    void add_nodes_and_timeline(const State& state, Subscriber& subscriber, Update& update);
    void add_pages(State& state, Subscriber& subscriber, Update& update);
    const std::string& encoded_job(State& state, const Subscriber& subscriber, JobId id,
                                   Instant now);

    QueueIndex index_;
    std::optional<PlaceFinder> finder_;  // while a forecast is being made
    Instant last_stretch_;               // of that forecast
    PlannedTasks planned_;
    PublishedParts<NodeView> nodes_;
    PublishedParts<NodeTimeline> timelines_;

    ClusterView cluster_;
    std::string cluster_bytes_;
    Revision cluster_revision_ = 0;
    bool is_cluster_stale_ = true;
    Strings reservations_in_force_;

    // By job, and by whether its private parts are shown. Emptied when any job changes.
    std::map<std::pair<JobId, bool>, std::string> encoded_jobs_;
    std::uint64_t schedule_revision_ = 0;  // at the last catch_up()
    std::uint64_t forecast_revision_ = 0;  // the schedule's, at the last forecast
    Instant forecast_time_;
};

}  // namespace berth::controller
