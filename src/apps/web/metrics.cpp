// Prometheus's text format. Anyone may read it, so it has totals, and names no person or job.
#include <algorithm>
#include <map>

#include "apps/web/api.h"
#include "base/format.h"
#include "client/views/wording.h"

namespace berth::web {
namespace {

constexpr double kBytesInMib = 1 << 20;

class Gauges {
public:
    template <class Amount>
    void add(const char* name, const char* help, const std::string& labels, Amount amount) {
        families_[{name, help}][labels] += static_cast<double>(amount);
    }

    std::string text() const {
        std::string lines;
        for (const auto& [family, series] : families_) {
            lines += formatted("# HELP berth_{0} {1}\n# TYPE berth_{0} gauge\n", family.first,
                               family.second);
            for (const auto& [labels, amount] : series)
                lines += formatted("berth_{}{} {}\n", family.first,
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

void add_gpu(const NodeView& view, const Gpu& gpu, Gauges& gauges) {
    const auto holder = std::ranges::find(view.holders, gpu.uuid, &GpuHolder::uuid);
    const GpuHolder held = holder == view.holders.end() ? GpuHolder{} : *holder;
    std::string_view state =
        view.node.takes_jobs() && gpu.fault.empty() && !gpu.occupied ? "free" : "unavailable";
    if (holder != view.holders.end()) state = "allocated";
    const std::string model = label("model", gpu.model);
    for (const std::string_view each : {"free", "allocated", "unavailable"})
        gauges.add("gpus", "GPUs, by model and state.", model + "," + label("state", each),
                   each == state);
    const GpuSample sample = held.sample.value_or(GpuSample{});
    gauges.add("gpus_idle", "Allocated GPUs that have done nothing for the site's idle window.",
               model, held.is_idle);
    gauges.add("gpus_busy", "The sum of the allocated GPUs' utilisation, each from 0 to 1.", model,
               sample.busy / 100.0);
    gauges.add("gpu_memory_bytes", "Memory of all GPUs.", model,
               kBytesInMib * static_cast<double>(gpu.memory));
    gauges.add("gpu_memory_used_bytes", "Memory in use on allocated GPUs.", model,
               kBytesInMib * static_cast<double>(sample.memory));
}

void add_node(const NodeView& view, Gauges& gauges) {
    const Hardware& hardware = view.node.hardware;
    for (const std::string_view each : {"online", "drained", "unhealthy", "offline"})
        gauges.add("nodes", "Nodes, by state.", label("state", each),
                   each == views::state_of(view.node));
    gauges.add("cpus", "CPUs of all nodes.", {}, hardware.cpus);
    gauges.add("cpus_allocated", "CPUs that jobs hold.", {}, view.used_cpus);
    gauges.add("memory_bytes", "Memory of all nodes.", {},
               kBytesInMib * static_cast<double>(hardware.memory));
    gauges.add("memory_allocated_bytes", "Memory that jobs hold.", {},
               kBytesInMib * static_cast<double>(view.used_memory));
    for (const Gpu& gpu : hardware.gpus) add_gpu(view, gpu, gauges);
}

}  // namespace

std::string metrics_text(const ClusterView* cluster) {
    Gauges gauges;
    gauges.add("up", "Whether the controller answers.", {}, cluster != nullptr);
    if (cluster == nullptr) return gauges.text();
    for (const NodeView& view : cluster->nodes) add_node(view, gauges);
    for (const QueueLoad& load : cluster->loads) {
        const std::string queue = label("queue", load.name);
        for (const auto& [state, count] :
             {std::pair("pending", load.pending), {"running", load.running}})
            gauges.add("jobs", "Jobs, counting each task of an array.",
                       queue + "," + label("state", state), count);
        gauges.add("gpus_wanted", "GPUs that pending jobs ask for.", queue, load.pending_gpus);
        gauges.add("longest_wait_seconds",
                   "How long the oldest job that is ready to start has waited.", queue,
                   load.longest_wait.count());
    }
    return gauges.text();
}

}  // namespace berth::web
