// A job and a step in the JSON of squeue and scontrol.
#include "base/format.h"
#include "base/host_list.h"
#include "client/views/json/slurm_values.h"
#include "client/views/slurm_json.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/job_words.h"
#include "model/site_resources.h"

namespace berth::json {
namespace {

// "gres/gpu:a100:2".
std::string gpus_asked(std::optional<int> count, const Resources& resources) {
    if (count.value_or(0) == 0) return {};
    const std::string model = resources.gpu_model();
    return formatted("gres/gpu:{}{}", model.empty() ? "" : model + ":", count.value_or(0));
}

Json job_resources_json(const JobView& view) {
    const Allocation& allocation = view.job.attempt.allocation;
    if (allocation.empty()) return Json::object();
    Json nodes = Json::array();
    for (const NodeAllocation& held : allocation) {
        nodes.push_back({{"index", nodes.size()},
                         {"name", held.node},
                         {"cpus", {{"count", held.cpus}, {"used", 0}}},
                         {"memory", {{"used", 0}, {"allocated", held.memory}}},
                         {"sockets", Json::array()}});
    }
    return {{"select_type", Json::array({"CORE"})},
            {"nodes",
             {{"count", allocation.size()},
              {"select_type", Json::array({"ONE_ROW"})},
              {"list", compress_hosts(nodes_of(allocation))},
              {"whole", view.spec().resources.exclusive},
              {"allocation", nodes}}},
            {"cpus", view.cpus()},
            {"threads_per_core", slurm_number({})}};
}

void add_slurm_identity(Json& json, const JobView& view, const Viewpoint& from) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const User& owner = view.submission->owner;
    json["job_id"] = job.id;
    json["step_id"] = {{"sluid", slurm::lasting_id(job.id)},
                       {"job_id", slurm_number(job.id)},
                       {"step_het_component", slurm_number({})},
                       {"step_id", "entire"}};
    json["array_job_id"] = slurm_number(job.tasks.empty() ? 0 : job.submission);
    json["array_task_id"] =
        job.tasks.size() == 1 ? slurm_number(job.tasks.first()) : slurm_number({});
    json["array_task_string"] = job.tasks.size() > 1 ? slurm::task_ids(view) : "";
    json["array_max_tasks"] = slurm_number(spec.array_limit);
    json["name"] = spec.name;
    json["comment"] = spec.comment;
    json["cluster"] = from.cluster;
    json["partition"] = join(view.submission->queues(), ",");
    json["account"] = spec.account;
    json["qos"] = slurm::qos_of(spec);
    json["resv_name"] = spec.reservation;
    json["user_id"] = owner.uid;
    json["user_name"] = owner.name;
    json["group_id"] = owner.gid;
    json["group_name"] = from.group_name(owner.gid);
    json["mail_type"] = slurm::mail_types(spec.mail);
    json["mail_user"] = spec.mail.addresses.empty() ? owner.name : join(spec.mail.addresses, ",");
}

void add_slurm_state(Json& json, const JobView& view) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    json["job_state"] = Json::array({slurm::state_name(job).name});
    json["state_reason"] = slurm::reason(view);
    json["dependency"] = without_null(slurm::dependency_text(view));
    json["hold"] = job.held;
    json["priority"] = slurm_number(slurm::priority(view));
    json["nice"] = spec.nice;
    json["requeue"] = spec.requeue.value_or(true);
    json["restart_cnt"] = job.restarts;
    json["exit_code"] = slurm_exit_code(job.outcome.value_or(Outcome{}).status);
    json["derived_exit_code"] = slurm_exit_code(job.attempt.steps.worst);

    const FinishBy deadline = spec.deadline.value_or(FinishBy{});
    json["submit_time"] = slurm_time(view.submission->submitted);
    set_each(json, "eligible_time accrue_time", slurm_time(slurm::eligible_at(view)));
    json["last_sched_evaluation"] =
        slurm_time(job.attempt.started.value_or(view.submission->submitted));
    json["start_time"] = slurm_time(slurm::start_of(view));
    json["end_time"] = slurm_time(slurm::end_of(view));
    json["preempt_time"] = slurm_time(job.attempt.give_way_at);
    json["deadline"] = slurm_time(deadline.at);
    json["time_limit"] = slurm_limit(spec.time_limit);
    json["time_minimum"] = slurm_limit(deadline.least_time.value_or(Seconds{0}));
}

void add_slurm_resources(Json& json, const JobView& view) {
    const Resources& asked = view.spec().resources;
    const Phrasing& phrasing = asked.phrasing;
    const Allocation& allocation = view.job.attempt.allocation;
    json["node_count"] = slurm_number(view.nodes());
    set_each(json, "cpus billable_tres", slurm_number(view.cpus()));
    json["tasks"] = slurm_number(asked.tasks());
    json["tasks_per_node"] = slurm_number(phrasing.tasks_per_host.value_or(0));
    json["cpus_per_task"] = slurm_number(phrasing.cpus_per_task.value_or(1));
    json["minimum_cpus_per_node"] = slurm_number(slurm::least_cpus(asked));
    json["memory_per_cpu"] = slurm_memory_per_cpu(view);
    json["memory_per_node"] = slurm_memory_per_node(view);
    json["shared"] = asked.exclusive ? Json::array({"none"}) : Json::array();
    json["features"] = features_text(asked.features);
    json["required_nodes"] = slurm::required_nodes(asked);
    json["excluded_nodes"] = compress_hosts(asked.excluded_hosts);
    json["tres_per_job"] = gpus_asked(phrasing.gpus, asked);
    json["tres_per_task"] = gpus_asked(phrasing.gpus_per_task, asked);
    const bool is_per_node = !phrasing.gpus && !phrasing.gpus_per_task;
    json["tres_per_node"] = is_per_node ? gpus_asked(view.gpus() / view.nodes(), asked) : "";
    json["licenses"] = counts_text(asked.licenses);
    json["licenses_allocated"] = allocation.empty() ? "" : counts_text(asked.licenses);
    json["minimum_tmp_disk_per_node"] = slurm_number(slurm::least_scratch(view));
    json["tres_req_str"] = slurm::tres_text(view);

    json["tres_alloc_str"] = allocation.empty() ? "" : slurm::tres_text(view);
    json["nodes"] = compress_hosts(nodes_of(allocation));
    json["batch_host"] = allocation.empty() ? "" : allocation.front().node;
    json["scheduled_nodes"] = compress_hosts(view.forecast.value_or(Forecast{}).nodes);
    json["gres_detail"] = view.gpus() == 0 ? Json::array() : list_of(allocation, slurm::gres_held);
    json["job_resources"] = job_resources_json(view);
}

void add_slurm_program(Json& json, const JobView& view, const Viewpoint& from) {
    const JobSpec& spec = view.spec();
    const Logs logs = from.logs_of(view);
    json["batch_flag"] = !spec.session;
    json["command"] = without_null(slurm::script_path(spec));
    json["container"] = spec.program.container;
    json["current_working_directory"] = spec.program.folder;
    json["allocating_node"] = spec.submit_host;
    json["submit_line"] = spec.submit_line;
    set_each(json, "standard_input stdin_expanded",
             spec.streams.input.empty() ? "/dev/null" : spec.streams.input);
    set_each(json, "standard_output stdout_expanded", logs.output.path);
    set_each(json, "standard_error stderr_expanded", logs.error.path);
}

Json unused_job_keys() {
    Json json;
    set_each(json,
             "admin_comment batch_features burst_buffer burst_buffer_state cluster_features "
             "container_id cpus_per_tres cron extra failed_node federation_origin "
             "federation_siblings_active federation_siblings_viable het_job_id_set "
             "mcs_label memory_per_tres network prefer selinux_context "
             "state_description system_comment tres_bind tres_freq tres_per_socket wckey",
             "");
    set_each(json,
             "association_id core_spec maximum_switch_wait_time required_switches segment_size "
             "sockets_per_board thread_spec",
             0);
    set_each(
        json,
        "delay_boot het_job_id het_job_offset max_cpus max_nodes "
        "pre_sus_time preemptable_time resize_time suspend_time tasks_per_board tasks_per_tres",
        slurm_number(0));
    set_each(json,
             "cores_per_socket cpu_frequency_governor cpu_frequency_maximum cpu_frequency_minimum "
             "sockets_per_node threads_per_core",
             slurm_number({}));
    set_each(json, "tasks_per_core tasks_per_socket", slurm_infinity());
    set_each(json, "contiguous reboot", false);
    set_each(json, "flags job_size_str priority_by_partition", Json::array());
    json["power"]["flags"] = Json::array();
    json["profile"] = Json::array({"NOT_SET"});
    return json;
}

}  // namespace

std::string slurm_job(const JobView& view, const Viewpoint& from) {
    static const Json kUnused = unused_job_keys();
    Json json;
    add_slurm_identity(json, view, from);
    add_slurm_state(json, view);
    add_slurm_resources(json, view);
    add_slurm_program(json, view, from);
    json.update(kUnused);
    return dump(json);
}

std::string slurm_step(const JobView& view, const slurm::ListedStep& step, const Viewpoint& from) {
    const Job& job = view.job;
    const StepRecord& record = step.record;
    Json json;
    json["id"] = formatted("{}.{}", job.id, step.id);
    json["array"] = {{"job_id", job.tasks.empty() ? 0 : job.submission},
                     {"task_id", job.tasks.empty() ? 0 : job.tasks.first()}};
    json["name"] = record.name;
    json["cluster"] = from.cluster;
    json["partition"] = view.spec().queue;
    json["user"] = view.submission->owner.name;
    json["state"] = Json::array({step.state});
    json["nodes"] = record.nodes;
    json["number_cpus"] = record.cpus;
    json["number_tasks"] = record.tasks;
    json["submit_line"] = record.submit_line;
    json["time"] = {{"start", slurm_time(record.started)},
                    {"running", slurm_number(step.elapsed(from.now).count())},
                    {"limit", slurm_limit(view.spec().time_limit)}};
    json["tres"]["allocation"] = slurm::step_tres(record);
    return dump(json);
}

}  // namespace berth::json
