// Prometheus's text format. Anyone may read it, so it names no person or job.
#include <algorithm>
#include <map>

#include "apps/web/metrics.h"
#include "base/format.h"
#include "client/views/gpu_status.h"
#include "client/views/wording.h"

namespace berth::web {
namespace {

constexpr double kBytesInMib = 1 << 20;

class Metrics {
public:
    template <class Amount>
    void add(const char* name, const char* help, const std::string& labels, Amount amount) {
        families_[{name, help}][labels] += static_cast<double>(amount);
    }

    std::string text() const {
        std::string lines;
        for (const auto& [family, series] : families_) {
            const auto& [name, help] = family;
            lines += formatted("# HELP berth_{0} {1}\n# TYPE berth_{0} {2}\n", name, help,
                               name.ends_with("_total") ? "counter" : "gauge");
            for (const auto& [labels, amount] : series)
                lines += formatted("berth_{}{} {}\n", name,
                                   labels.empty() ? "" : "{" + labels + "}", amount);
        }
        return lines;
    }

private:
    std::map<std::pair<std::string, std::string>, std::map<std::string, double>> families_;
};

std::string label(std::string_view name, std::string_view value) {
    return formatted(R"({}="{}")", name,
                     replaced(replaced(printable(value), "\\", "\\\\"), "\"", "\\\""));
}

std::string_view gpu_state(const NodeView& view, const Gpu& gpu) {
    if (std::ranges::find(view.holders, gpu.uuid, &GpuHolder::uuid) != view.holders.end())
        return "allocated";
    return views::is_free(view, gpu) ? "free" : "unavailable";
}

void add_gpu(const NodeView& view, const Gpu& gpu, Metrics& metrics) {
    const views::GpuStatus status = views::status_of(view, gpu);
    const std::string_view state = gpu_state(view, gpu);
    const std::string model = label("model", gpu.model);
    // A missing GPU may have the index that another has now.
    const std::string which =
        join({label("node", view.node.name), label("gpu", std::to_string(gpu.index)),
              label("uuid", gpu.uuid)},
             ",");
    for (const std::string_view each : {"free", "allocated", "unavailable"}) {
        metrics.add("gpus", "GPUs, by model and state.", model + "," + label("state", each),
                    each == state);
        metrics.add("gpu_state", "1 for the state that the GPU is in.",
                    which + "," + label("state", each), each == state);
    }
    metrics.add("gpu_fault", "Whether the GPU has a fault.", which, !gpu.fault.empty());

    metrics.add("gpus_idle", "Allocated GPUs that have done nothing for the site's idle window.",
                model, status.is_idle);
    metrics.add("gpus_hung", "GPUs that a hung job is on.", model, status.is_hung);
    metrics.add("gpus_busy", "The sum of the allocated GPUs' utilisation, each from 0 to 1.", model,
                status.busy.value_or(0) / 100.0);
    metrics.add("gpu_memory_bytes", "Memory of all GPUs.", model,
                kBytesInMib * static_cast<double>(gpu.memory));
    metrics.add("gpu_memory_used_bytes", "Memory in use on allocated GPUs.", model,
                kBytesInMib * static_cast<double>(status.memory.value_or(0)));
    metrics.add("gpu_memory_shared_bytes", "Memory of GPUs that has been given out as shares.",
                model, kBytesInMib * static_cast<double>(status.shared));
}

void add_counts(const ClusterView& cluster, Metrics& metrics) {
    for (const LicenseUse& license : cluster.licenses) {
        const std::string which = label("license", license.name);
        metrics.add("licenses", "Licences that the site has.", which, license.total);
        metrics.add("licenses_allocated", "Licences that jobs hold.", which, license.used);
    }

    for (const NodeView& view : cluster.nodes) {
        for (const auto& [name, total] : view.node.counts) {
            const std::string which = label("node", view.node.name) + "," + label("resource", name);
            const double unit = views::is_sized_count(cluster, name) ? kBytesInMib : 1;
            metrics.add("node_resources", "A node's countable resources. Sizes are in bytes.",
                        which, unit * static_cast<double>(total));
            metrics.add("node_resources_allocated",
                        "What jobs hold of a node's countable resources.", which,
                        unit * static_cast<double>(views::used_count(view, name)));
        }
    }
}

void add_controllers(const ClusterView& cluster, Metrics& metrics) {
    if (cluster.controllers.empty()) return;
    metrics.add("leader_epoch", "Rises whenever a controller takes the lead.", {}, cluster.epoch);
    for (const ControllerInfo& controller : cluster.controllers) {
        for (const ControllerState each :
             {ControllerState::leading, ControllerState::ready, ControllerState::not_ready}) {
            metrics.add("controller_state", "1 for the state that the controller is in.",
                        label("controller", controller.name) + "," + label("state", name_of(each)),
                        each == controller.state);
        }
        metrics.add("standbys_ready", "Standby controllers that would take over.", {},
                    controller.state == ControllerState::ready);
    }
}

void add_backups(const ClusterView& cluster, Metrics& metrics) {
    if (!cluster.backup_schedule.is_wanted()) return;
    const Instant last = cluster.backups.last_success.value_or(Instant{});
    metrics.add("backup_last_success_timestamp_seconds",
                "When the last good scheduled backup began, or 0 if there has been none.", {},
                std::chrono::floor<Seconds>(last.time_since_epoch()).count());
    metrics.add("backup_interval_seconds", "The time between scheduled backups.", {},
                cluster.backup_schedule.every.count());
    metrics.add("backup_failing", "Whether the last scheduled backup failed.", {},
                !cluster.backups.problem.empty());
}

void add_node(const NodeView& view, Metrics& metrics) {
    const Hardware& hardware = view.node.hardware;
    const std::string node = label("node", view.node.name);
    const std::string_view state = views::state_of(view.node);
    for (const std::string_view each : {"online", "drained", "rebooting", "unhealthy", "offline"}) {
        metrics.add("nodes", "Nodes, by state.", label("state", each), each == state);
        metrics.add("node_state", "1 for the state that the node is in.",
                    node + "," + label("state", each), each == state);
    }
    metrics.add("node_failed_launches_total", "Launches that failed by the node's fault.", node,
                view.failed_launches);

    metrics.add("cpus", "CPUs of all nodes.", {}, hardware.cpus);
    metrics.add("cpus_allocated", "CPUs that jobs hold.", {}, view.used_cpus);
    metrics.add("memory_bytes", "Memory of all nodes.", {},
                kBytesInMib * static_cast<double>(hardware.memory));
    metrics.add("memory_allocated_bytes", "Memory that jobs hold.", {},
                kBytesInMib * static_cast<double>(view.used_memory));
    for (const Gpu& gpu : hardware.gpus) add_gpu(view, gpu, metrics);
    if (!hardware.gpus.empty())
        metrics.add(
            "node_share_enforcement", "1 for the way in which the node enforces GPU shares.",
            node + "," + label("by", views::enforcement_name(hardware.share_enforcement)), 1);
    if (view.node.role == Role::login) return;

    for (const auto& [resource, is_confined] : {std::pair("cores", hardware.confinement.cores),
                                                {"memory", hardware.confinement.memory},
                                                {"devices", hardware.confinement.devices}})
        metrics.add("node_confines", "Whether the node holds jobs to what they were given.",
                    node + "," + label("resource", resource), is_confined);
}

}  // namespace

std::string metrics_text(const ClusterView* cluster) {
    Metrics metrics;
    metrics.add("up", "Whether the controller answers.", {}, cluster != nullptr);
    if (cluster == nullptr) return metrics.text();
    for (const NodeView& view : cluster->nodes) add_node(view, metrics);
    add_counts(*cluster, metrics);
    add_backups(*cluster, metrics);
    add_controllers(*cluster, metrics);

    const EventCounts& counts = cluster->counts;
    metrics.add("jobs_started_total", "Starts of jobs and tasks.", {}, counts.started);
    metrics.add("jobs_failed_total", "Jobs that ended neither completed nor cancelled.", {},
                counts.failed);
    metrics.add("jobs_requeued_total", "Returns of jobs to the queue.", {}, counts.requeued);
    for (const QueueLoad& load : cluster->loads) {
        const std::string queue = label("queue", load.name);
        for (const auto& [state, count] :
             {std::pair("pending", load.pending), {"running", load.running}})
            metrics.add("jobs", "Jobs, counting each task of an array.",
                        queue + "," + label("state", state), count);
        metrics.add("gpus_wanted", "GPUs that pending jobs ask for.", queue, load.pending_gpus);
        metrics.add("longest_wait_seconds",
                    "How long the oldest job that is ready to start has waited.", queue,
                    load.longest_wait.count());
    }
    return metrics.text();
}

}  // namespace berth::web
