// A program that shows the cluster subscribes to the parts that it has on its screen: the nodes,
// the timeline, and some pages of the queue. The controller sends those parts once, and from then
// on only what changes in them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/job_query.h"
#include "protocol/messages/cluster_view.h"
#include "protocol/messages/request_traits.h"

namespace berth {

// The controller sends an update at least this often, even if it is empty.
constexpr Seconds kUpdateHeartbeat{1};
// After so long without one, what is on the screen must be marked as out of date.
constexpr Seconds kLongestUpdateSilence{3};

constexpr int kLongestPage = 10'000;

// Some consecutive rows of those that a query picks. An array's waiting tasks share a row.
struct PageRequest {
    JobQuery query;
    int offset = 0;
    int limit = 0;
};

// What can change about a row while the job's own record does not.
struct QueueRow {
    JobId job = 0;
    Wait wait = Wait::none;
    int place = 0;
    int queue_length = 0;
    std::optional<Instant> start;  // as forecast
    std::optional<Instant> likely_start;

    friend bool operator==(const QueueRow&, const QueueRow&) = default;
};

struct PageUpdate {
    int page = 0;  // its position in the SubscribeRequest
    // Encoded JobViews, of the jobs that are new to the page or have changed. Each is encoded once
    // for all subscribers.
    Strings jobs;
    bool has_rows = false;  // otherwise the rows are as before
    std::vector<QueueRow> rows;
    std::int64_t total = 0;  // the rows that the query picks
    std::int64_t tasks = 0;  // in those rows
    // Changes when a job that the query picks has finished, even one that was never on the page.
    std::int64_t endings = 0;
};

// The time for which a job holds a GPU, or is planned to.
struct GpuBooking {
    JobRef job;
    std::string name;
    User owner;
    bool has_private_name = false;
    bool is_planned = false;
    Instant start;
    std::optional<Instant> end;  // by its time limit
    int thousandths = 1000;      // of the GPU
};

struct GpuTimeline {
    int index = 0;
    std::string model;
    bool is_available = false;
    std::vector<GpuBooking> bookings;
};

struct NodeTimeline {
    std::string node;
    std::vector<GpuTimeline> gpus;
};

inline const std::string& node_of(const NodeView& view) { return view.node.name; }
inline const std::string& node_of(const NodeTimeline& timeline) { return timeline.node; }

// Encoded NodeViews or NodeTimelines.
struct NodeParts {
    bool is_whole = false;  // these are all the nodes, in order; otherwise those that have changed
    Strings parts;
};

struct Update {
    Instant clock;  // the controller's
    // Without its nodes, accounts and QOS. It is sent with the nodes or the timeline.
    std::optional<ClusterView> cluster;
    NodeParts nodes;
    NodeParts timeline;
    std::int64_t unplanned = 0;  // tasks that wait for GPUs, and are not on the timeline
    std::vector<PageUpdate> pages;
    // A long page comes in pieces. Nothing is to be shown until an update without this has come.
    bool more = false;
};

// Answered with Updates until the connection closes.
struct SubscribeRequest {
    bool nodes = false;
    bool timeline = false;
    std::vector<PageRequest> pages;
    // The first update need not wait for a slow forecast, since the subscriber stays for the next.
    bool is_staying = false;

    using ReplyType = Update;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct FinishedPage {
    std::vector<JobView> jobs;  // the latest to end comes first
    std::int64_t total = 0;
    std::int64_t tasks = 0;
    bool more = false;  // another FinishedPage follows, with more of the jobs
};

// Searches the jobs that have finished. These do not change, so they need no subscription.
struct FinishedRequest {
    PageRequest page;
    Instant since;
    bool counts_all = false;  // go on past the end of the page, to give exact totals

    using ReplyType = FinishedPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

}  // namespace berth
