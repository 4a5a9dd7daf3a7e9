// Nodes and queues in Slurm's words, for sinfo and scontrol.
#pragma once

#include "dialects/common/listings.h"
#include "dialects/options/settings.h"
#include "protocol/messages/replies.h"

namespace berth::slurm {

// node_words.cpp
Mib scratch_of(const Node& node);
// "gpu:a100:2,fpga:1", or "(null)".
std::string gres_text(const NodeView& view);
// "gpu:a100:1(IDX:0)", or "(null)".
std::string gres_used(const NodeView& view);
// "gpu:a100:2(IDX:0-1)"; empty without GPUs.
std::string gres_held(const NodeAllocation& held);
// The base state, and then its flags: {"IDLE", "DRAIN"}.
Strings node_states(const NodeView& view);
// "cpu=8,mem=32G,billing=8,gres/gpu=2".
std::string configured_tres(const Node& node);
std::string used_tres(const NodeView& view);
// When and by whom the node was taken out of service, if it was.
std::optional<Instant> out_since(const Node& node);
std::string taken_out_by(const Node& node);
// "0-3,8".
std::string range_list(const std::vector<int>& ascending);

struct QueueTotals {
    Strings nodes;
    int cpus = 0;
    std::string tres;
};
QueueTotals totals_of(const Queue& queue, const ClusterView& cluster);
// "DefCpuPerGPU=4,DefMemPerGPU=8192".
std::string job_defaults(const Queue& queue);

// sinfo.cpp
extern const Grammar kSinfo;
// The nodes of one line of sinfo.
struct NodeGroup {
    const ClusterView* cluster;
    const Queue* queue;
    const Viewpoint* from;
    std::vector<const NodeView*> nodes;

    const NodeView& first() const { return *nodes.front(); }
};
struct StateCounts {
    int allocated = 0;
    int idle = 0;
    int total = 0;

    int other() const { return total - allocated - idle; }
};
StateCounts node_counts(const NodeGroup& group);
StateCounts cpu_counts(const NodeGroup& group);
std::vector<NodeGroup> sinfo_groups(const ClusterView& cluster, const Settings& settings,
                                    const Viewpoint& from);
std::string sinfo_listing(const ClusterView& cluster, const Settings& settings,
                          const Viewpoint& from);

// reservations.cpp
// Every reservation if `name` is empty. It fails if there is none of that name.
std::vector<NodeReservation> reservations_named(const ClusterView& cluster,
                                                const std::string& name);
std::string show_reservations(const ClusterView& cluster, const std::string& name,
                              const Viewpoint& from);
// What `sinfo --reservation` prints.
std::string reservation_listing(const ClusterView& cluster, const Settings& settings,
                                const Viewpoint& from);

}  // namespace berth::slurm
