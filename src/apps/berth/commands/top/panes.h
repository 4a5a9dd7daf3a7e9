// What `berth top` shows of a cluster, as lines. Nothing here touches the terminal.
#pragma once

#include <functional>
#include <optional>

#include "apps/berth/commands/top/screen.h"
#include "apps/berth/commands/top/source.h"
#include "protocol/messages/requests.h"

namespace berth::cli {

struct Pane {
    ScreenLine heading;
    // For each row. A line is made only when it is on the screen.
    std::vector<std::optional<JobRef>> jobs;
    std::function<ScreenLine(std::size_t row)> line;
    // A long queue has only the rows near the screen. These place them among all.
    std::size_t first = 0;
    std::size_t total = 0;

    bool has(std::size_t row) const { return row >= first && row - first < jobs.size(); }
};

struct Look {
    Filter filter;
    bool is_unicode = true;
    std::size_t columns = 80;
};

std::vector<ScreenLine> summary_lines(const Snapshot& snapshot);
// The panes refer to the snapshot.
Pane gpu_pane(const Snapshot& snapshot, const Look& look);
Pane node_pane(const Snapshot& snapshot, const Look& look);
Pane job_pane(const Snapshot& snapshot, const Look& look);

}  // namespace berth::cli
