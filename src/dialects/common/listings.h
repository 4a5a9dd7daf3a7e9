// What the three dialects' listings have in common.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/messages/requests.h"

namespace berth {

// The circumstances of a listing.
struct Viewpoint {
    Instant now;
    std::string cluster;
    uid_t uid = 0;
    Environment environment;
    std::function<std::string(gid_t)> group_name;
    // Only a job's own dialect can name its files, and a listing has jobs of every dialect.
    std::function<Logs(const JobView&, std::string_view cluster)> expected_logs;

    Logs logs_of(const JobView& view) const { return expected_logs(view, cluster); }
};

// The value made printable, with the delimiter escaped too, so that it cannot pass for two values.
std::string delimited_value(std::string_view value, std::string_view delimiter);
// "a100&(ib|eth)".
std::string features_text(const Expression<std::string>& features);
// The memory that the job holds once it has started, and that it asks for until then.
Mib memory_of(const JobView& view);
Seconds time_waited(const JobView& view, Instant now);
bool runs_on_any(const Job& job, const Strings& nodes);

// One job's part of a node.
struct JobOnNode {
    const JobView* view;
    const NodeAllocation* node_allocation;
};
std::map<std::string, std::vector<JobOnNode>, std::less<>> jobs_by_node(
    const std::vector<JobView>& jobs);

// The node's GPUs that a job could be given now.
int free_gpus(const NodeView& view);
// Each once. A node with MIG slices has several.
Strings gpu_models(const Node& node);
// Why the node takes no jobs; empty if it does take them.
std::string trouble_of(const Node& node);

}  // namespace berth
