// The parts of the cluster that a program has subscribed to, kept as the controller last sent them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "os/clock.h"
#include "protocol/messages/subscriptions.h"
#include "protocol/wire/socket.h"

namespace berth {

struct QueuePage {
    std::vector<JobView> jobs;  // those that run, and then the others in the order of their starts
    std::int64_t total = 0;
    std::int64_t tasks = 0;
    std::int64_t endings = 0;
};

class Subscription {
public:
    // What has changed since it was last taken.
    struct Changes {
        struct OfNodes {
            bool is_whole = false;            // nodes may have come, gone or moved
            std::set<std::size_t> positions;  // with `is_whole`, all of them
        };
        struct OfPage {
            bool has_changed = false;
            bool has_new_order = false;
            std::set<JobId> jobs;  // that are new to the page, or differ
        };

        bool has_cluster = false;  // anything in it but the nodes and the clock
        OfNodes nodes;
        OfNodes timeline;
        std::vector<OfPage> pages;
    };

    // Reads on until the first update is complete.
    Subscription(Channel channel, const SubscribeRequest& request, Update first);

    // Returns whether a complete update came in time. Fails if the controller has closed the
    // connection or ended the subscription.
    bool receive(Millis timeout);
    Changes take_changes();
    // For how long the controller has sent nothing.
    Millis silence() const { return since_update_.elapsed(); }
    // Becomes readable when there is more to receive.
    int descriptor() const { return channel_.fd(); }

    // With its nodes only if they were asked for.
    const ClusterView& cluster() const { return cluster_; }
    const std::vector<NodeTimeline>& timeline() const { return timeline_; }
    std::int64_t unplanned() const { return unplanned_; }
    const QueuePage& page(std::size_t position) const { return pages_.at(position); }

private:
    // Returns whether the update is complete.
    bool apply(Update update);
    void arrange(std::size_t position, const PageUpdate& update);

    Channel channel_;
    Stopwatch since_update_;
    ClusterView cluster_;
    std::vector<NodeTimeline> timeline_;
    std::int64_t unplanned_ = 0;
    std::vector<QueuePage> pages_;
    // For each page, the views that have come and are not on it yet.
    std::vector<std::map<JobId, JobView>> arrivals_;
    Changes changes_;
};

}  // namespace berth
