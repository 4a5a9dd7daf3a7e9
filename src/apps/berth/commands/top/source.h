// Where `berth top` gets what it shows. berth's own controller sends each change, and only the rows
// that are near the screen. Another scheduler is asked for its whole queue now and then.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "client/connection/cluster.h"

namespace berth::cli {

struct Snapshot {
    ClusterView cluster;
    std::int64_t running = 0;  // tasks, whatever the filter
    std::int64_t waiting = 0;
    std::int64_t hung = 0;

    // Some of the `total` rows that the filter picks, from the row `first` on.
    std::vector<JobView> jobs;
    std::size_t first = 0;
    std::size_t total = 0;
    std::set<std::string> nodes_of_picked_jobs;
};

struct Filter {
    Strings words;
    bool only_own = false;

    bool is_empty() const { return words.empty() && !only_own; }
    friend bool operator==(const Filter&, const Filter&) = default;
};

// The rows that must be in the snapshot.
struct Interest {
    Filter filter;
    std::size_t first = 0;
    std::size_t count = 0;
};

class Source : public Interface {
public:
    // Brings the snapshot up to date, as far as that needs no waiting for news. Fails if the
    // cluster cannot be reached, and then the snapshot stays as it was.
    virtual void update(const Interest& interest, Snapshot& snapshot) = 0;
    // update() has work again when this becomes readable, or else after so long.
    virtual int descriptor() const = 0;
    virtual Millis time_to_update() const = 0;
};

// The least time between two questions to the cluster. Another scheduler is asked less often.
Seconds polling_pause(const Cluster& cluster);

std::unique_ptr<Source> polling_source(Cluster& cluster);
// Polls a cluster that takes no subscriptions.
std::unique_ptr<Source> live_source(Cluster& cluster);

}  // namespace berth::cli
