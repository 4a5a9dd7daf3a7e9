// Nodes and their GPUs.
#include <algorithm>

#include "client/views/gpu_status.h"
#include "client/views/json/values.h"
#include "client/views/wording.h"

namespace berth::json {
namespace {

Json gpu_holder_json(const GpuHolder& holder) {
    const std::optional<GpuSample>& sample = holder.sample;
    return {{"job", holder.job.text()},
            {"user", holder.user},
            {"share_mib", or_null(holder.share)},
            {"busy_percent", sample && sample->busy >= 0 ? Json(sample->busy) : Json()},
            {"memory_used_mib", sample ? Json(sample->memory) : Json()},
            {"idle", holder.is_idle}};
}

Json reservation_in_force_json(const NodeReservation& reservation) {
    return {{"name", reservation.name},
            {"maintenance", reservation.is_for_maintenance()},
            {"users", reservation.users},
            {"accounts", reservation.accounts},
            {"reason", or_null(reservation.reason)},
            {"until", timestamp(reservation.until)}};
}

Json gpu_failure_json(const GpuFailure& failure) {
    return {{"card", failure.card}, {"time", timestamp(failure.at)}, {"fault", failure.fault}};
}

Json gpu_json(const NodeView& view, const Gpu& gpu) {
    const Strings jobs = view.jobs_on(gpu);
    const char* state = view.reservation ? "reserved" : "free";
    if (gpu.occupied) state = "outside_use";
    if (!jobs.empty() || (gpu.occupied && gpu.index < 0)) state = "allocated";
    if (!gpu.fault.empty()) state = "fenced";
    Json card;
    card["index"] = index_json(gpu);
    card["uuid"] = gpu.uuid;
    card["model"] = gpu.model;
    card["memory_mib"] = gpu.memory;
    card["capability"] = or_null(gpu.capability);
    card["state"] = state;
    card["job"] = jobs.empty() ? Json() : Json(jobs.front());
    card["jobs"] = jobs;
    const views::GpuStatus status = views::status_of(view, gpu);
    card["user"] = status.first == nullptr ? Json() : or_null(status.first->user);
    card["busy_percent"] = status.busy ? Json(*status.busy) : Json();
    card["memory_used_mib"] = status.memory ? Json(*status.memory) : Json();
    card["memory_shared_mib"] = status.shared;
    card["idle"] = status.is_idle;
    card["hung"] = status.is_hung;
    card["slice"] =
        gpu.slice ? Json{{"card", gpu.slice->card}, {"fraction", gpu.slice->thousandths / 1000.0}}
                  : Json();
    card["fault"] = or_null(gpu.fault);
    card["free"] = views::is_free(view, gpu);
    card["holders"] = Json::array();
    for (const GpuHolder& holder : view.holders) {
        if (holder.uuid == gpu.uuid) card["holders"].push_back(gpu_holder_json(holder));
    }
    return card;
}

}  // namespace

Json node_value(const NodeView& view) {
    const Hardware& hardware = view.node.hardware;
    Json json;
    json["name"] = view.node.name;
    json["state"] = views::state_of(view.node);
    json["role"] = name_of(view.node.role);
    json["drain_reason"] = view.node.drained ? Json(*view.node.drained) : Json();
    json["reboot"] = or_null(describe_reboot(view.node));
    json["owners"] = view.node.owners;
    json["architecture"] = hardware.architecture;
    json["os"] = or_null(hardware.os);
    json["glibc"] = or_null(hardware.glibc);
    json["cpu_level"] = or_null(hardware.cpu_level);
    json["queues"] = view.queues;
    json["features"] = view.node.features;
    json["cpus"] = hardware.cpus;
    json["cpus_used"] = view.used_cpus;
    json["cpus_fenced"] = view.fenced_cpus;
    json["memory_mib"] = hardware.memory;
    json["memory_used_mib"] = view.used_memory;
    json["gpus"] = list_of(hardware.gpus, [&](const Gpu& gpu) { return gpu_json(view, gpu); });
    json["confines"] = {{"cores", hardware.confinement.cores},
                        {"memory", hardware.confinement.memory},
                        {"gpus", hardware.confinement.devices}};
    json["share_enforcement"] = views::enforcement_name(hardware.share_enforcement);
    json["resources"] = Json::object();
    for (const auto& [name, total] : view.node.counts)
        json["resources"][name] = {{"total", total}, {"used", views::used_count(view, name)}};
    json["problem"] = or_null(hardware.problem);
    json["gpu_problem"] = or_null(hardware.gpu_problem);
    json["reservation"] = view.reservation ? reservation_in_force_json(*view.reservation) : Json();
    json["drained_by"] = view.node.drained ? or_null(view.node.drained_by) : Json();
    json["drained_since"] = view.node.drained ? timestamp(view.node.drained_at) : Json();
    json["lost_since"] = timestamp(view.node.lost_at);
    json["confinement_gap"] = or_null(hardware.confinement.gap);
    json["gpu_failures"] = list_of(view.node.gpu_failures, gpu_failure_json);
    return json;
}

std::string cluster(const ClusterView* cluster, const std::string& home) {
    Json json;
    if (!home.empty()) json["home"] = home;
    json["running"] = cluster != nullptr;
    if (cluster != nullptr) {
        json["site"] = cluster->name;
        json["nodes"] = list_of(cluster->nodes, node_value);
        json["licenses"] = Json::object();
        for (const LicenseUse& license : cluster->licenses)
            json["licenses"][license.name] = {{"total", license.total}, {"used", license.used}};
        json["controllers"] = list_of(cluster->controllers, [](const ControllerInfo& controller) {
            return Json{{"name", controller.name},
                        {"address", controller.address.text()},
                        {"state", name_of(controller.state)},
                        {"problem", controller.problem.empty() ? Json() : Json(controller.problem)},
                        {"version", controller.version}};
        });
        json["epoch"] = cluster->controllers.empty() ? Json() : Json(cluster->epoch);
        if (!cluster->loads.empty())
            json["queues"] = list_of(cluster->loads, [](const QueueLoad& load) {
                return Json{{"name", load.name},
                            {"running", load.running},
                            {"pending", load.pending},
                            {"pending_gpus", load.pending_gpus}};
            });
    }
    return dump(json);
}

}  // namespace berth::json
