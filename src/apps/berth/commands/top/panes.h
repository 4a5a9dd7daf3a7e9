// What `berth top` shows of a cluster, as lines. Nothing here touches the terminal.
#pragma once

#include <functional>
#include <optional>

#include "apps/berth/commands/top/screen.h"
#include "protocol/messages/requests.h"

namespace berth::cli {

struct Snapshot {
    ClusterView cluster;
    std::vector<JobView> jobs;  // as views::sort_for_watching() leaves them
};

struct Pane {
    ScreenLine heading;
    // For each row. A line is made only when it is on the screen.
    std::vector<std::optional<JobRef>> jobs;
    std::function<ScreenLine(std::size_t row)> line;
};

struct Look {
    Strings filter;
    bool only_own = false;
    bool is_unicode = true;
    std::size_t columns = 80;
};

// A foreign scheduler says how many GPUs each job has on a node, but not which.
void assign_unnumbered_gpus(Snapshot& snapshot);

std::vector<ScreenLine> summary_lines(const Snapshot& snapshot);
// The panes refer to the snapshot.
Pane gpu_pane(const Snapshot& snapshot, const Look& look);
Pane node_pane(const Snapshot& snapshot, const Look& look);
Pane job_pane(const Snapshot& snapshot, const Look& look);

}  // namespace berth::cli
