// sinfo: a line for each set of nodes that the chosen columns do not tell apart.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/nodes.h"

namespace berth::slurm {
namespace {

constexpr auto kSinfoOptions = std::to_array<Option>({
    {"clusters", 'M', "LIST", "do nothing unless this cluster is among these"},
    {"dead", 'd', "", "only nodes that do not respond"},
    {"exact", 'e', "", "keep nodes with different CPUs or memory apart"},
    {"format", 'o', "FORMAT", "the columns, by letter: '%P %D %G'"},
    {"Format", 'O', "FIELDS", "the columns, by name: NodeHost,GresUsed:30"},
    {"iterate", 'i', "SECONDS", "list again and again, this far apart"},
    {"json", 0, "[PARSER]", "print JSON, as Slurm 25.11 does"},
    {"list-reasons", 'R', "", "why nodes are down or drained"},
    {"long", 'l', "", "more columns"},
    {"Node", 'N', "", "a line for each node in each queue"},
    {"nodes", 'n', "HOSTS", "only these nodes"},
    {"noconvert", 0, "", "give memory in M, as is done anyway"},
    {"noheader", 'h', "", "leave out the header"},
    {"partition", 'p', "LIST", "only these queues"},
    {"reservation", 'T', "", "list the reservations instead"},
    {"responding", 'r', "", "only nodes that respond"},
    {"sort", 'S', "LETTERS", "sort by these columns; a minus reverses: P,-m"},
    {"states", 't', "LIST", "only nodes in these states: idle, mix, alloc, drain, down"},
    {"summarize", 's', "", "count the nodes of each queue"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("usage", "help"),
    alias("cluster", "clusters"),
    ignored("all", "", 'a'),
    ignored("local"),
    ignored("verbose", "", 'v'),
    recent(ignored("federation")),
    recent(ignored("future", "", 'F')),
    recent(ignored("hide")),
    recent(refused("yaml", "[X]", "use --json")),
});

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

// Allocated, idle, other and total.
std::string counts_text(const StateCounts& counts) {
    return formatted("{}/{}/{}/{}", counts.allocated, counts.idle, counts.other(), counts.total);
}

std::string busy_and_idle_nodes(const NodeGroup& group) {
    const StateCounts counts = node_counts(group);
    return formatted("{}/{}", counts.allocated, counts.idle);
}

std::string user_or_unknown(const NodeGroup& group) {
    const std::string user = taken_out_by(group.first().node);
    return user.empty() ? "Unknown" : user;
}

// The least, with a plus if some nodes have more.
template <class Amount>
std::string least_of(const NodeGroup& group, Amount Hardware::* amount) {
    const auto of = [&](const NodeView* view) { return view->node.hardware.*amount; };
    const auto [least, most] = std::ranges::minmax(group.nodes, {}, of);
    return formatted("{}{}", of(least), of(most) > of(least) ? "+" : "");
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
    {'A', "nodeai", "NODES(A/I)", busy_and_idle_nodes},
    {'F', "nodeaiot", "NODES(A/I/O/T)", [](const G& g) { return counts_text(node_counts(g)); }},
    {'C', "cpusstate", "CPUS(A/I/O/T)", [](const G& g) { return counts_text(cpu_counts(g)); }},
    {'c', "cpus", "CPUS", [](const G& g) { return least_of(g, &Hardware::cpus); }},
    {'m', "memory", "MEMORY", [](const G& g) { return least_of(g, &Hardware::memory); }},
    {0, "allocmem", "ALLOCMEM", [](const G& g) { return std::to_string(g.first().used_memory); }},
    {'e', "freemem", "FREE_MEM", [](const G& g) { return std::to_string(g.first().node.hardware.memory - g.first().used_memory); }},
    {'t', "statecompact", "STATE", [](const G& g) { return std::string(node_state_name(g.first()).code); }},
    {'T', "statelong", "STATE", [](const G& g) { return std::string(node_state_name(g.first()).name); }},
    {'E', "reason", "REASON", [](const G& g) { return g.first().node.takes_jobs() ? "none" : trouble_of(g.first().node); }},
    {'G', "gres", "GRES", [](const G& g) { return gres_text(g.first()); }},
    {0, "gresused", "GRES_USED", [](const G& g) { return gres_used(g.first()); }},
    {'f', "features", "AVAIL_FEATURES", [](const G& g) { return or_null(join(g.first().node.features, ",")); }},
    {'b', "features_act", "ACTIVE_FEATURES", [](const G& g) { return or_null(join(g.first().node.features, ",")); }},
    {'z', "socketcorethread", "S:C:T", [](const G& g) { return "1:" + least_of(g, &Hardware::cpus) + ":1"; }},
    {'X', "sockets", "SOCKETS", [](const G&) { return std::string("1"); }},
    {'Y', "cores", "CORES", [](const G& g) { return least_of(g, &Hardware::cpus); }},
    {'Z', "threads", "THREADS", [](const G&) { return std::string("1"); }},
    {'V', "cluster", "CLUSTER", [](const G& g) { return g.cluster->name; }},
    {'O', "cpusload", "CPU_LOAD", [](const G&) { return std::string("N/A"); }},
    {'d', "disk", "TMP_DISK", [](const G& g) { return std::to_string(scratch_of(g.first().node)); }},
    {'w', "weight", "WEIGHT", [](const G&) { return std::string("1"); }},
    {'s', "size", "JOB_SIZE", [](const G&) { return std::string("1-infinite"); }},
    {'r', "root", "ROOT", [](const G&) { return std::string("no"); }},
    {'h', "oversubscribe", "OVERSUBSCRIBE", [](const G&) { return std::string("NO"); }},
    {'u', "user", "USER", user_or_unknown},
    {'H', "timestamp", "TIMESTAMP", [](const G& g) { return time_or(out_since(g.first().node), "Unknown", *g.from); }},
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

    // The lines of the JSON keep apart the nodes that differ in anything that it says of them.
    if (settings.has("json"))
        return parse_names(
            "partition,statelong,reason,gres,gresused,features,cpus,memory,allocmem");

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
std::vector<NodeGroup> chosen_nodes(const ClusterView& cluster, const Settings& settings,
                                    const Viewpoint& from) {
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
            if (chosen) singles.push_back({&cluster, &queue, &from, {&view}});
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
    const std::string_view adding_up =
        settings.last_of({"exact", "json"}) != nullptr ? "NDAFC" : "NDAFCcmzY";
    std::vector<NodeGroup> groups;
    std::map<Strings, std::size_t> positions;
    for (const NodeGroup& single : singles) {
        Strings key;
        for (const auto& [field, column] : layout.cells()) {
            if (column != nullptr && !contains(adding_up, {&column->letter, 1}))
                key.push_back(column->value(single));
        }
        const auto [position, is_new] = positions.try_emplace(key, groups.size());
        if (is_new) groups.push_back({single.cluster, single.queue, single.from});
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

std::string node_sort_value(char letter, const NodeGroup& group) {
    if (letter == '#') return std::to_string(group.queue - group.cluster->queues.data());
    if (letter == 't' || letter == 'T')
        return std::to_string(static_cast<int>(SinfoState::idle) -
                              static_cast<int>(node_state(group.first())));
    if (letter == 'H') return time_or(out_since(group.first().node), "", {});
    return std::string(trim_end(sort_column<G>(kNodeColumns, letter).value(group), "+"));
}

}  // namespace

const Grammar kSinfo{
    .command = "sinfo",
    .summary = "List berth's queues and nodes as Slurm does.",
    .options = kSinfoOptions,
    .examples = "sinfo\nsinfo -N -O NodeHost,Gres:30,GresUsed:30",
};

StateCounts node_counts(const NodeGroup& group) {
    StateCounts counts;
    for (const NodeView* view : group.nodes) {
        ++counts.total;
        if (view->node.online && view->used_cpus > 0) ++counts.allocated;
        if (view->node.takes_jobs() && view->used_cpus == 0) ++counts.idle;
    }
    return counts;
}

StateCounts cpu_counts(const NodeGroup& group) {
    StateCounts counts;
    for (const NodeView* view : group.nodes) {
        counts.allocated += view->used_cpus;
        counts.total += view->node.hardware.cpus;
        if (view->node.takes_jobs())
            counts.idle += view->node.hardware.cpus - view->used_cpus - view->fenced_cpus;
    }
    return counts;
}

std::vector<NodeGroup> sinfo_groups(const ClusterView& cluster, const Settings& settings,
                                    const Viewpoint& from) {
    const Layout<G> layout(kNodeColumns, sinfo_fields(cluster, settings, from.environment), "node");
    std::vector<NodeGroup> groups =
        grouped(chosen_nodes(cluster, settings, from), layout, settings);
    // "#P" is the order of the queues in the site file.
    SortOrder(replaced(settings.text("sort").value_or(""), "#P", "#"))
        .sort(groups, node_sort_value);
    return groups;
}

std::string sinfo_listing(const ClusterView& cluster, const Settings& settings,
                          const Viewpoint& from) {
    if (settings.has("reservation")) return reservation_listing(cluster, settings, from);
    const Layout<G> layout(kNodeColumns, sinfo_fields(cluster, settings, from.environment), "node");
    std::string text;
    if (!settings.has("noheader")) {
        if (settings.has("long") || settings.has("iterate"))
            text = format_time(from.now, "%a %b %d %H:%M:%S %Y\n");
        layout.append(text, nullptr);
    }
    for (const NodeGroup& group : sinfo_groups(cluster, settings, from))
        layout.append(text, &group);
    return text;
}

}  // namespace berth::slurm
