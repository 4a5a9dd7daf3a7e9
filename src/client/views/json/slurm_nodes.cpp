// Nodes, queues and reservations in the JSON of sinfo and scontrol.
#include "base/host_list.h"
#include "client/views/json/slurm_values.h"
#include "client/views/slurm_json.h"
#include "dialects/slurm/slurm.h"

namespace berth::json {
namespace {

std::string address_of(const Node& node) { return node.address ? node.address->host : node.name; }

Json partition_json(const Queue& queue, const ClusterView& cluster) {
    const slurm::QueueTotals totals = slurm::totals_of(queue, cluster);
    const Mib per_cpu = queue.default_memory_per_cpu;
    Json json;
    json["name"] = queue.name;
    json["partition"]["state"] = Json::array({upper(queue.state_name())});
    json["nodes"] = {{"allowed_allocation", ""},
                     {"configured", compress_hosts(totals.nodes)},
                     {"total", totals.nodes.size()}};
    json["cpus"] = {{"task_binding", 0}, {"total", totals.cpus}};
    json["tres"] = {{"billing_weights", ""}, {"configured", totals.tres}};
    json["accounts"] = {{"allowed", join(queue.accounts, ",")}, {"deny", ""}};
    json["groups"]["allowed"] = replaced(join(queue.allow.value_or(People{}), ","), "@", "");
    json["qos"] = {{"allowed", ""}, {"deny", ""}, {"assigned", queue.qos}};
    json["defaults"] = {
        {"memory_per_cpu", per_cpu},
        {"partition_memory_per_cpu", per_cpu > 0 ? slurm_number(per_cpu) : slurm_number({})},
        {"partition_memory_per_node", slurm_number({})},
        {"time", queue.default_time ? slurm_limit(queue.default_time) : slurm_number({})},
        {"job", slurm::job_defaults(queue)}};

    Json maximums = {{"time", slurm_limit(queue.max_time)}, {"memory_per_cpu", 0}, {"shares", 1}};
    set_each(maximums, "cpus_per_node cpus_per_socket nodes", slurm_infinity());
    set_each(maximums, "over_time_limit partition_memory_per_cpu partition_memory_per_node",
             slurm_number({}));
    maximums["oversubscribe"] = {{"jobs", 1}, {"flags", Json::array()}};
    json["maximums"] = maximums;

    set_each(json, "alternate cluster node_sets topology", "");
    set_each(json["priority"], "job_factor tier", 1);
    set_each(json["timeouts"], "resume suspend", slurm_number({}));
    json["grace_time"] = 0;
    json["minimums"]["nodes"] = 0;
    json["select_type"] = Json::array();
    json["suspend_time"] = slurm_number({});
    return json;
}

// The nodes of a group are alike.
Json same_range(const Json& value) { return {{"minimum", value}, {"maximum", value}}; }

Json counts_json(const slurm::StateCounts& counts) {
    return {{"allocated", counts.allocated},
            {"idle", counts.idle},
            {"other", counts.other()},
            {"total", counts.total}};
}

Json group_memory_json(const slurm::NodeGroup& group) {
    const auto used = [](const NodeView* view) { return view->used_memory; };
    const auto [least_used, most_used] = std::ranges::minmax(group.nodes, {}, used);
    const Mib each = group.first().node.hardware.memory;
    Json json = same_range(each);
    json["free"] = {{"minimum", slurm_number(each - used(most_used))},
                    {"maximum", slurm_number(each - used(least_used))}};
    json["allocated"] = group.first().used_memory;
    return json;
}

}  // namespace

std::string slurm_node(const NodeView& view) {
    const Node& node = view.node;
    const Hardware& hardware = node.hardware;
    Json json;
    set_each(json, "name hostname", node.name);
    json["address"] = address_of(node);
    json["architecture"] = hardware.architecture;
    json["operating_system"] = hardware.os;
    json["version"] = slurm::kVersion;
    json["state"] = slurm::node_states(view);
    json["reason"] = trouble_of(node);
    json["reason_changed_at"] = slurm_time(slurm::out_since(node));
    json["reason_set_by_user"] = slurm::taken_out_by(node);
    json["partitions"] = view.queues;
    set_each(json, "features active_features", node.features);

    set_each(json, "cpus cores", hardware.cpus);
    json["effective_cpus"] = hardware.cpus - view.fenced_cpus;
    json["alloc_cpus"] = view.used_cpus;
    json["alloc_idle_cpus"] = hardware.cpus - view.fenced_cpus - view.used_cpus;
    json["real_memory"] = hardware.memory;
    json["alloc_memory"] = view.used_memory;
    json["free_mem"] = slurm_number(hardware.memory - view.used_memory);
    json["temporary_disk"] = slurm::scratch_of(node);
    json["gres"] = without_null(slurm::gres_text(view));
    json["gres_used"] = without_null(slurm::gres_used(view));
    json["tres"] = slurm::configured_tres(node);
    json["tres_used"] = slurm::used_tres(view);

    set_each(json, "boards sockets threads weight", 1);
    set_each(json,
             "cpu_binding cpu_load port res_cores_per_gpu specialized_cores specialized_memory", 0);
    set_each(json,
             "burstbuffer_network_address cluster_name comment extra gpu_spec instance_id "
             "instance_type mcs_label owner reservation specialized_cpus topology",
             "");
    set_each(json, "boot_time last_busy resume_after slurmd_start_time tls_cert_last_renewal",
             slurm_number(0));
    set_each(json, "external_sensors power", Json::object());
    set_each(json["energy"],
             "average_watts base_consumed_energy consumed_energy last_collected "
             "previous_consumed_energy",
             0);
    json["energy"]["current_watts"] = slurm_number(0);
    json["cert_flags"] = Json::array();
    json["gres_drained"] = "N/A";
    json["next_state_after_reboot"] = Json::array({"INVALID"});
    json["tres_weighted"] = 0.0;
    return dump(json);
}

std::string slurm_partition(const Queue& queue, const ClusterView& cluster) {
    return dump(partition_json(queue, cluster));
}

std::string slurm_node_group(const slurm::NodeGroup& group) {
    const Node& first = group.first().node;
    Json json;
    json["node"]["state"] = slurm::node_states(group.first());
    json["nodes"] = counts_json(slurm::node_counts(group));
    set_each(json["nodes"], "nodes hostnames",
             list_of(group.nodes, [](const NodeView* view) { return view->node.name; }));
    json["nodes"]["addresses"] =
        list_of(group.nodes, [](const NodeView* view) { return address_of(view->node); });
    json["cpus"] = counts_json(slurm::cpu_counts(group));
    json["cpus"].update(same_range(first.hardware.cpus));
    json["cpus"]["load"] = same_range(0);
    json["cpus"]["per_node"]["max"] = slurm_infinity();
    json["cores"] = same_range(first.hardware.cpus);
    json["memory"] = group_memory_json(group);
    set_each(json["features"], "total active", join(first.features, ","));
    json["gres"] = {{"total", without_null(slurm::gres_text(group.first()))},
                    {"used", without_null(slurm::gres_used(group.first()))}};
    json["reason"] = {{"description", trouble_of(first)},
                      {"time", epoch_seconds(slurm::out_since(first))},
                      {"user", slurm::taken_out_by(first)}};
    json["partition"] = partition_json(*group.queue, *group.cluster);

    set_each(json, "sockets threads weight", same_range(1));
    set_each(json, "cluster comment extra reservation", "");
    json["disk"] = same_range(0);
    json["port"] = 0;
    json["resource_spec"] = {{"cpus", ""}, {"memory", 0}};
    return dump(json);
}

std::string slurm_reservation(const NodeReservation& reservation) {
    Json json;
    json["name"] = reservation.name;
    json["start_time"] = slurm_time(reservation.from);
    json["end_time"] = slurm_time(reservation.until);
    json["node_list"] = compress_hosts(reservation.nodes);
    json["node_count"] = reservation.nodes.size();
    json["users"] = join(reservation.users, ",");
    json["accounts"] = join(reservation.accounts, ",");
    json["flags"] =
        reservation.is_for_maintenance() ? Strings{"MAINT", "SPEC_NODES"} : Strings{"SPEC_NODES"};

    set_each(json, "burst_buffer features groups licenses partition tres", "");
    set_each(json, "core_count max_start_delay", 0);
    json["core_specializations"] = Json::array();
    json["purge_completed"]["time"] = slurm_number({});
    json["watts"] = slurm_number({});
    return dump(json);
}

}  // namespace berth::json
