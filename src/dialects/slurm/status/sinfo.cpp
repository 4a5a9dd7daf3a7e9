// sinfo: a line for each set of nodes that the chosen columns do not tell apart.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/queue.h"

namespace berth::slurm {
namespace {

constexpr auto kSinfoOptions = std::to_array<Option>({
    {"dead", 'd', "", "only nodes that do not respond"},
    {"exact", 'e', "", "keep nodes with different CPUs or memory apart"},
    {"format", 'o', "FORMAT", "the columns, by letter: '%P %D %G'"},
    {"Format", 'O', "FIELDS", "the columns, by name: NodeHost,GresUsed:30"},
    {"list-reasons", 'R', "", "why nodes are down or drained"},
    {"long", 'l', "", "more columns"},
    {"Node", 'N', "", "a line for each node in each queue"},
    {"nodes", 'n', "HOSTS", "only these nodes"},
    {"noheader", 'h', "", "leave out the header"},
    {"partition", 'p', "LIST", "only these queues"},
    {"responding", 'r', "", "only nodes that respond"},
    {"states", 't', "LIST", "only nodes in these states: idle, mix, alloc, drain, down"},
    {"summarize", 's', "", "count the nodes of each queue"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("usage", "help"),
    alias("cluster", "clusters"),
    ignored("all", "", 'a'),
    ignored("clusters", "X", 'M'),
    ignored("local"),
    ignored("noconvert"),
    ignored("sort", "X", 'S'),
    ignored("verbose", "", 'v'),
    refused("iterate", "X", "run it under watch", 'i'),
    refused("json", "", "'berth nodes --json' lists the nodes as JSON"),
    refused("reservation", "", "list them with: scontrol show reservations", 'T'),
});

struct NodeGroup {
    const ClusterView* cluster;
    const Queue* queue;
    std::vector<const NodeView*> nodes;

    const NodeView& first() const { return *nodes.front(); }
};

// In the order in which sinfo lists them.
enum class SinfoState : std::uint8_t { down, draining, drained, mixed, allocated, idle };

// In the order of SinfoState.
constexpr auto kNodeStates = std::to_array<StateName>({
    {"down*", "down*"},
    {"draining", "drng"},
    {"drained", "drain"},
    {"mixed", "mix"},
    {"allocated", "alloc"},
    {"idle", "idle"},
});

SinfoState node_state(const NodeView& view) {
    if (!view.node.online) return SinfoState::down;
    if (!view.node.takes_jobs())
        return view.used_cpus > 0 ? SinfoState::draining : SinfoState::drained;
    if (view.used_cpus == 0) return SinfoState::idle;
    return view.used_cpus + view.fenced_cpus < view.node.hardware.cpus ? SinfoState::mixed
                                                                       : SinfoState::allocated;
}

StateName node_state_name(const NodeView& view) {
    return kNodeStates.at(static_cast<std::size_t>(node_state(view)));
}

std::string node_names(const NodeGroup& group) {
    Strings names;
    for (const NodeView* view : group.nodes) names.push_back(view->node.name);
    return compress_hosts(names);
}

std::optional<Instant> out_since(const Node& node) {
    if (node.drained) return node.drained_at;
    return node.online ? node.unhealthy_since : node.lost_at;
}

std::string taken_out_at(const NodeGroup& group) {
    const std::optional<Instant> since = out_since(group.nodes.front()->node);
    return since ? format_iso_time(*since) : "Unknown";
}

std::string taken_out_by(const NodeGroup& group) {
    const Node& node = group.nodes.front()->node;
    if (!out_since(node) && !node.reboot) return "Unknown";
    if (!node.drained && node.reboot) return node.reboot->by;
    return node.drained_by.empty() ? "berth" : node.drained_by;
}

// Allocated, idle, other and total.
std::string count_nodes(const NodeGroup& group, bool all_four) {
    const auto allocated = std::ranges::count_if(
        group.nodes, [](const NodeView* view) { return view->node.online && view->used_cpus > 0; });
    const auto idle = std::ranges::count_if(group.nodes, [](const NodeView* view) {
        return view->node.takes_jobs() && view->used_cpus == 0;
    });
    const auto total = std::ssize(group.nodes);
    return all_four ? formatted("{}/{}/{}/{}", allocated, idle, total - allocated - idle, total)
                    : formatted("{}/{}", allocated, idle);
}

std::string count_cpus(const NodeGroup& group) {
    int allocated = 0;
    int idle = 0;
    int total = 0;
    for (const NodeView* view : group.nodes) {
        allocated += view->used_cpus;
        total += view->node.hardware.cpus;
        if (view->node.takes_jobs())
            idle += view->node.hardware.cpus - view->used_cpus - view->fenced_cpus;
    }
    return formatted("{}/{}/{}/{}", allocated, idle, total - allocated - idle, total);
}

// The least, with a plus if some nodes have more.
template <class Amount>
std::string least_of(const NodeGroup& group, Amount Hardware::* amount) {
    const auto of = [&](const NodeView* view) { return view->node.hardware.*amount; };
    const auto [least, most] = std::ranges::minmax(group.nodes, {}, of);
    return formatted("{}{}", of(least), of(most) > of(least) ? "+" : "");
}

// As one word: "a100" and "NVIDIA_H100_PCIe". Either is understood by --gres.
std::string gres_prefix(const Node& node) {
    const std::string model = join(items(node.hardware.gpus.front().model, " :,"), "_");
    return model.empty() ? "gpu:" : "gpu:" + model + ":";
}

std::string gres_used(const NodeView& view) {
    if (view.node.hardware.gpus.empty()) return "(null)";
    IndexSet used;
    for (const Gpu& gpu : view.node.hardware.gpus) {
        if (view.jobs_on(gpu).empty() && !gpu.occupied) continue;
        if (used.empty() || used.last() + 1 != gpu.index)
            used.ranges.push_back({.first = gpu.index});
        used.ranges.back().last = gpu.index;
    }
    return formatted("{}{}(IDX:{})", gres_prefix(view.node), used.size(),
                     used.empty() ? "N/A" : used.text());
}

std::string allowed_groups(const Queue& queue) {
    return queue.allow ? replaced(join(*queue.allow, ","), "@", "") : "all";
}

using G = NodeGroup;
// clang-format off
constexpr auto kNodeColumns = std::to_array<Column<G>>({
    {'P', "partition", "PARTITION", [](const G& g) { return g.queue->name + (g.queue->name == g.cluster->default_queue ? "*" : ""); }},
    {'R', "partitionname", "PARTITION", [](const G& g) { return g.queue->name; }},
    {'a', "available", "AVAIL", [](const G& g) { return std::string(g.queue->state_name().substr(0, 5)); }},
    {'l', "time", "TIMELIMIT", [](const G& g) { return g.queue->max_time ? format_elapsed(*g.queue->max_time) : "infinite"; }},
    {'L', "defaulttime", "DEFAULTTIME", [](const G& g) { return g.queue->default_time ? format_elapsed(*g.queue->default_time) : "n/a"; }},
    {'g', "groups", "GROUPS", [](const G& g) { return allowed_groups(*g.queue); }},
    {'N', "nodelist", "NODELIST", node_names},
    {'n', "nodehost", "HOSTNAMES", node_names},
    {'o', "nodeaddr", "NODE_ADDR", [](const G& g) { return g.first().node.address.value_or(Address{g.first().node.name}).host; }},
    {'D', "nodes", "NODES", [](const G& g) { return std::to_string(g.nodes.size()); }},
    {'A', "nodeai", "NODES(A/I)", [](const G& g) { return count_nodes(g, false); }},
    {'F', "nodeaiot", "NODES(A/I/O/T)", [](const G& g) { return count_nodes(g, true); }},
    {'C', "cpusstate", "CPUS(A/I/O/T)", count_cpus},
    {'c', "cpus", "CPUS", [](const G& g) { return least_of(g, &Hardware::cpus); }},
    {'m', "memory", "MEMORY", [](const G& g) { return least_of(g, &Hardware::memory); }},
    {0, "allocmem", "ALLOCMEM", [](const G& g) { return std::to_string(g.first().used_memory); }},
    {'e', "freemem", "FREE_MEM", [](const G& g) { return std::to_string(g.first().node.hardware.memory - g.first().used_memory); }},
    {'t', "statecompact", "STATE", [](const G& g) { return std::string(node_state_name(g.first()).code); }},
    {'T', "statelong", "STATE", [](const G& g) { return std::string(node_state_name(g.first()).name); }},
    {'E', "reason", "REASON", [](const G& g) { return g.first().node.takes_jobs() ? "none" : trouble_of(g.first().node); }},
    {'G', "gres", "GRES", [](const G& g) { return gres_text(g.first().node); }},
    {0, "gresused", "GRES_USED", [](const G& g) { return gres_used(g.first()); }},
    {'f', "features", "AVAIL_FEATURES", [](const G& g) { return or_null(join(g.first().node.features, ",")); }},
    {'b', "features_act", "ACTIVE_FEATURES", [](const G& g) { return or_null(join(g.first().node.features, ",")); }},
    {'z', "socketcorethread", "S:C:T", [](const G& g) { return "1:" + least_of(g, &Hardware::cpus) + ":1"; }},
    {'X', "sockets", "SOCKETS", [](const G&) { return std::string("1"); }},
    {'Y', "cores", "CORES", [](const G& g) { return least_of(g, &Hardware::cpus); }},
    {'Z', "threads", "THREADS", [](const G&) { return std::string("1"); }},
    {'V', "cluster", "CLUSTER", [](const G& g) { return g.cluster->name; }},
    {'O', "cpusload", "CPU_LOAD", [](const G&) { return std::string("N/A"); }},
    {'d', "disk", "TMP_DISK", [](const G&) { return std::string("0"); }},
    {'w', "weight", "WEIGHT", [](const G&) { return std::string("1"); }},
    {'s', "size", "JOB_SIZE", [](const G&) { return std::string("1-infinite"); }},
    {'r', "root", "ROOT", [](const G&) { return std::string("no"); }},
    {'h', "oversubscribe", "OVERSUBSCRIBE", [](const G&) { return std::string("NO"); }},
    {'u', "user", "USER", taken_out_by},
    {'H', "timestamp", "TIMESTAMP", taken_out_at},
    {'v', "version", "VERSION", [](const G&) { return std::string(kVersion); }},
});
// clang-format on

std::vector<Field> sinfo_fields(const ClusterView& cluster, const Settings& settings,
                                const Environment& environment) {
    if (const auto names = settings.text("Format")) return parse_names(*names);
    if (const auto letters = settings.text("format")) return parse_letters(*letters);

    std::size_t queue = 9;
    std::size_t node = 8;
    for (const Queue& known : cluster.queues)
        queue = std::max(queue, known.name.size() + (known.name == cluster.default_queue ? 1 : 0));
    for (const NodeView& view : cluster.nodes) node = std::max(node, view.node.name.size());

    const bool more = settings.has("long");
    std::string format = variable(environment, "SINFO_FORMAT");
    if (format.empty() || more)
        format = more ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                      : "%#P %.5a %.10l %.6D %.6t %N";
    if (settings.has("Node"))
        format =
            more ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%#N %.6D %.#P %6t";
    if (settings.has("list-reasons")) format = more ? "%20E %12u %19H %6t %N" : "%20E %9u %19H %N";
    if (settings.has("summarize")) format = "%#P %.5a %.10l %.16F %N";
    return parse_letters(replaced(replaced(format, "#P", formatted("{}P", queue)), "#N",
                                  formatted("{}N", node + 1)));
}

bool is_in_states(const NodeView& view, const Strings& states) {
    const SinfoState state = node_state(view);
    return states.empty() || std::ranges::any_of(states, [&](const std::string& typed) {
               const std::string word = lower(typed);
               if (word == "all" || (word == "drain" && state == SinfoState::draining) ||
                   (word == "no_respond" && state == SinfoState::down))
                   return true;
               return word == trim(node_state_name(view).name, "*") ||
                      word == node_state_name(view).code;
           });
}

// A group of one for each node in each queue.
std::vector<NodeGroup> chosen_nodes(const ClusterView& cluster, const Settings& settings) {
    const Strings queues = settings.list("partition");
    const Strings states = settings.list("states");
    const Strings names = settings.read("nodes", expand_hosts).value_or(Strings{});
    std::vector<NodeGroup> singles;
    for (const Queue& queue : cluster.queues) {
        for (const NodeView& view : cluster.nodes) {
            const Node& node = view.node;
            const bool chosen = is_among(queue.name, view.queues) &&
                                (queues.empty() || is_among(queue.name, queues)) &&
                                (names.empty() || is_among(node.name, names)) &&
                                is_in_states(view, states) &&
                                !settings.has(node.online ? "dead" : "responding") &&
                                !(settings.has("list-reasons") && node.takes_jobs());
            if (chosen) singles.push_back({&cluster, &queue, {&view}});
        }
    }
    if (settings.has("Node"))
        std::ranges::stable_sort(singles, {}, [](const NodeGroup& one) { return one.nodes[0]; });
    return singles;
}

std::vector<NodeGroup> grouped(const std::vector<NodeGroup>& singles, const Layout<G>& layout,
                               const Settings& settings) {
    if (settings.has("Node")) return singles;

    // The columns that sum up a group, and so do not tell its nodes apart.
    const std::string_view adding_up = settings.has("exact") ? "NDAFC" : "NDAFCcmzY";
    std::vector<NodeGroup> groups;
    std::map<Strings, std::size_t> positions;
    for (const NodeGroup& single : singles) {
        Strings key;
        for (const auto& [field, column] : layout.cells()) {
            if (column != nullptr && !contains(adding_up, {&column->letter, 1}))
                key.push_back(column->value(single));
        }
        const auto [position, is_new] = positions.try_emplace(key, groups.size());
        if (is_new) groups.push_back({single.cluster, single.queue});
        auto& nodes = groups[position->second].nodes;
        if (std::ranges::find(nodes, single.nodes[0]) == nodes.end())
            nodes.push_back(single.nodes[0]);
    }

    for (NodeGroup& group : groups) std::ranges::sort(group.nodes);
    std::ranges::stable_sort(groups, {}, [](const NodeGroup& group) {
        return std::pair(group.queue, node_state(group.first()));
    });
    return groups;
}

}  // namespace

const Grammar kSinfo{
    .command = "sinfo",
    .summary = "List berth's queues and nodes as Slurm does.",
    .options = kSinfoOptions,
    .examples = "sinfo\nsinfo -N -O NodeHost,Gres:30,GresUsed:30",
};

std::string gres_text(const Node& node) {
    return node.hardware.gpus.empty()
               ? "(null)"
               : gres_prefix(node) + std::to_string(node.hardware.gpus.size());
}

std::string sinfo_listing(const ClusterView& cluster, const Settings& settings,
                          const Viewpoint& from) {
    const Layout<G> layout(kNodeColumns, sinfo_fields(cluster, settings, from.environment), "node");
    std::string text;
    if (!settings.has("noheader")) {
        if (settings.has("long")) text = format_time(from.now, "%a %b %d %H:%M:%S %Y\n");
        layout.append(text, nullptr);
    }
    for (const NodeGroup& group : grouped(chosen_nodes(cluster, settings), layout, settings))
        layout.append(text, &group);
    return text;
}

}  // namespace berth::slurm
