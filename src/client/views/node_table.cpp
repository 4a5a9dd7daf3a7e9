#include "client/views/node_table.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/host_list.h"
#include "client/views/table.h"
#include "client/views/wording.h"

namespace berth::views {
namespace {

std::vector<Table::Cell> node_row(const NodeView& view) {
    const Node& node = view.node;
    const Hardware& hardware = node.hardware;
    const Table::Cell state{std::string(state_of(node)),
                            node.takes_jobs() ? Colour::green : Colour::red};
    if (node.role == Role::login) return {{node.name}, state, {"-"}, {"-"}, {"-"}, {"(login)"}};
    const auto held = std::ranges::count_if(hardware.gpus, [&](const Gpu& gpu) {
        return !view.jobs_on(gpu).empty() || (gpu.index < 0 && gpu.occupied);
    });
    // Numbered GPUs have a table of their own.
    const bool names_model =
        !hardware.gpus.empty() && hardware.gpus[0].index < 0 && !hardware.gpus[0].model.empty();
    const std::string model = names_model ? " " + hardware.gpus[0].model : "";
    return {{node.name},
            state,
            {formatted("{} / {}", view.used_cpus, hardware.cpus)},
            {formatted("{} / {}", format_size(view.used_memory), format_size(hardware.memory))},
            {formatted("{} / {}{}", held, hardware.gpus.size(), model)},
            {join(view.queues, ",")},
            {join(node.features, ",")}};
}

Table::Cell gpu_state(const NodeView& view, const Gpu& gpu) {
    if (!gpu.fault.empty()) return {"fenced: " + gpu.fault, Colour::red};
    if (const Strings jobs = view.jobs_on(gpu); !jobs.empty()) return {"job " + join(jobs, ", ")};
    if (gpu.occupied) return {"in use outside berth", Colour::yellow};
    return {"free", Colour::green};
}

// Nodes with the same trouble share a line.
std::string node_remarks(const ClusterView& cluster) {
    std::map<std::string, Strings> nodes_by_remark;
    for (const NodeView& view : cluster.nodes) {
        const Hardware& hardware = view.node.hardware;
        const std::string fenced = formatted("{} fenced off by a process that will not die",
                                             counted(view.fenced_cpus, "CPU"));
        for (const auto& remark :
             {view.node.drained ? "drained: " + *view.node.drained : "", describe_reboot(view.node),
              hardware.problem, hardware.gpu_problem, view.fenced_cpus > 0 ? fenced : "",
              hardware.confinement.gap}) {
            if (!remark.empty()) nodes_by_remark[remark].push_back(view.node.name);
        }
    }
    std::string text = nodes_by_remark.empty() ? "" : "\n";
    for (const auto& [remark, nodes] : nodes_by_remark)
        text += formatted("{}: {}\n", compress_hosts(nodes), printable(remark));
    return text;
}

}  // namespace

std::string node_tables(const ClusterView& cluster, Palette palette) {
    Table nodes;
    Table gpus;
    bool any_gpu = false;
    nodes.add_header({"NODE", "STATE", "CPUS", "MEMORY", "GPUS", "QUEUES", "FEATURES"});
    gpus.add_header({"NODE", "GPU", "MODEL", "MEMORY", "STATE"});
    for (const NodeView& view : cluster.nodes) {
        nodes.add(node_row(view));
        for (const Gpu& gpu : view.node.hardware.gpus) {
            if (gpu.index < 0) continue;
            gpus.add({{view.node.name},
                      {std::to_string(gpu.index)},
                      {gpu.model},
                      {format_size(gpu.memory)},
                      gpu_state(view, gpu)});
            any_gpu = true;
        }
    }
    return nodes.render(palette) + (any_gpu ? "\n" + gpus.render(palette) : "") +
           node_remarks(cluster);
}

std::string hardware_summary(const ClusterView& cluster) {
    int cpus = 0;
    std::int64_t gpus = 0;
    Mib memory = 0;
    for (const NodeView& view : cluster.nodes) {
        cpus += view.node.hardware.cpus;
        gpus += std::ssize(view.node.hardware.gpus);
        memory += view.node.hardware.memory;
    }
    const std::string problem =
        cluster.nodes.size() == 1 ? cluster.nodes[0].node.hardware.gpu_problem : "";
    return formatted("{}, {}, {}, {}{}", counted(std::ssize(cluster.nodes), "node"),
                     counted(cpus, "CPU"), format_size(memory), counted(gpus, "GPU"),
                     problem.empty() ? "" : " (" + problem + ")");
}

}  // namespace berth::views
