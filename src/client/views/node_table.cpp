#include "client/views/node_table.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/host_list.h"
#include "client/views/gpu_status.h"
#include "client/views/table.h"
#include "client/views/wording.h"

namespace berth::views {
namespace {

std::vector<Table::Cell> node_row(const NodeView& view) {
    const Node& node = view.node;
    const Hardware& hardware = node.hardware;
    Table::Cell state{std::string(state_of(node)), node.takes_jobs() ? Colour::green : Colour::red};
    if (node.takes_jobs() && view.reservation) state = {"reserved", Colour::yellow};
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

Table::Cell held_state(const NodeView& view, const Gpu& gpu, const GpuStatus& status) {
    constexpr int kMostListed = 4;
    std::string text = status.jobs > kMostListed ? counted(status.jobs, "job")
                                                 : "job " + join(view.jobs_on(gpu), ", ");
    if (status.shared > 0)
        text = formatted("{} shared out, {} left: {}", format_size(status.shared),
                         format_size(std::max<Mib>(gpu.memory - status.shared, 0)), text);
    if (status.is_hung) return {text + " (hung)", Colour::yellow};
    return {text};
}

Table::Cell gpu_state(const NodeView& view, const Gpu& gpu) {
    if (!gpu.fault.empty()) {
        const std::string jobs = join(view.jobs_on(gpu), ", ");
        return {"fenced: " + gpu.fault + (jobs.empty() ? "" : "; held by job " + jobs),
                Colour::red};
    }
    if (const GpuStatus status = status_of(view, gpu); status.jobs > 0)
        return held_state(view, gpu, status);
    if (gpu.occupied) return {"in use outside berth", Colour::yellow};
    if (!view.node.takes_jobs()) return {std::string(state_of(view.node)), Colour::red};
    if (view.reservation) return {"reserved", Colour::yellow};
    return {"free", Colour::green};
}

// Empty for a site that has no licences or other countable resources.
std::string counts_table(const ClusterView& cluster, Palette palette) {
    Table table;
    bool has_any = !cluster.licenses.empty();
    table.add_header({"WHERE", "RESOURCE", "IN USE"});
    for (const LicenseUse& license : cluster.licenses)
        table.add(
            {{"(licence)"}, {license.name}, {formatted("{} / {}", license.used, license.total)}});

    for (const NodeView& view : cluster.nodes) {
        for (const auto& [name, total] : view.node.counts) {
            const std::int64_t used = used_count(view, name);
            table.add({{view.node.name},
                       {name},
                       {is_sized_count(cluster, name)
                            ? formatted("{} / {}", format_size(used), format_size(total))
                            : formatted("{} / {}", used, total)}});
            has_any = true;
        }
    }
    return has_any ? "\n" + table.render(palette) : "";
}

// A node that cannot enforce shares gets a remark only while some job on it has a share.
std::string enforcement_remark(const NodeView& view) {
    if (view.node.hardware.gpus.empty()) return {};
    switch (view.node.hardware.share_enforcement) {
    case ShareEnforcement::by_driver: return "GPU shares are enforced by the driver";
    case ShareEnforcement::by_ending_jobs:
        return "GPU shares are enforced by ending a job that is over its share";
    case ShareEnforcement::none: break;
    }
    const bool has_shares =
        std::ranges::any_of(view.holders, [](const GpuHolder& holder) { return holder.share > 0; });
    return has_shares ? "GPU shares are not enforced" : "";
}

// Empty unless the state is on shared storage.
std::string controllers_table(const ClusterView& cluster, Palette palette) {
    if (cluster.controllers.empty()) return {};
    Table table;
    table.add_header({"CONTROLLER", "ADDRESS", "VERSION", "STATE"});
    for (const ControllerInfo& controller : cluster.controllers) {
        std::string state = "standby, ready";
        if (controller.state == ControllerState::leading) state = "leading";
        if (controller.state == ControllerState::not_ready)
            state = "standby, not ready: " + controller.problem;
        table.add({{controller.name}, {controller.address.text()}, {controller.version}, {state}});
    }
    return "\n" + table.render(palette);
}

// Nodes with the same remark share a line.
std::string node_remarks(const ClusterView& cluster) {
    std::map<std::string, Strings> nodes_by_remark;
    for (const NodeView& view : cluster.nodes) {
        const Hardware& hardware = view.node.hardware;
        const std::string fenced = formatted("{} fenced off by a process that will not die",
                                             counted(view.fenced_cpus, "CPU"));
        for (const auto& remark :
             {view.node.drained ? "drained: " + *view.node.drained : "", describe_reboot(view.node),
              view.reservation ? describe_reservation(*view.reservation) : "", hardware.problem,
              hardware.gpu_problem, view.fenced_cpus > 0 ? fenced : "", hardware.confinement.gap,
              enforcement_remark(view)}) {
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
           counts_table(cluster, palette) + controllers_table(cluster, palette) +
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
