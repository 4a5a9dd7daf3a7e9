// A job and its steps in the JSON of sacct.
#include "base/format.h"
#include "base/host_list.h"
#include "client/views/json/slurm_values.h"
#include "client/views/slurm_json.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::json {
namespace {

// Slurm's own numbers for the resources. That of GPUs is the first that a site's get.
enum class Tres : std::uint16_t { cpu = 1, mem = 2, node = 4, billing = 5, gpu = 1001 };

Json tres_json(Tres kind, std::string_view type, std::int64_t count) {
    return {{"type", type},
            {"name", kind == Tres::gpu ? "gpu" : ""},
            {"id", static_cast<int>(kind)},
            {"count", count}};
}

Json tres_list(int cpus, Mib memory, int nodes, int gpus) {
    Json list = Json::array({tres_json(Tres::cpu, "cpu", cpus), tres_json(Tres::mem, "mem", memory),
                             tres_json(Tres::node, "node", nodes)});
    if (gpus > 0) list.push_back(tres_json(Tres::gpu, "gres", gpus));
    return list;
}

Json billed_tres_list(int cpus, Mib memory, int nodes, int gpus) {
    Json list = tres_list(cpus, memory, nodes, gpus);
    list.push_back(tres_json(Tres::billing, "billing", cpus));
    return list;
}

// CPU time is in milliseconds here, and memory in bytes.
Json used_tres_list(Millis cpu_time, std::int64_t memory_kib) {
    return Json::array({tres_json(Tres::cpu, "cpu", cpu_time.count()),
                        tres_json(Tres::mem, "mem", memory_kib * 1024)});
}

// berth measures only the sum of user and system time.
void add_cpu_times(Json& time, Millis total) {
    const auto json_of = [](Millis some) {
        return Json{{"seconds", some.count() / 1000}, {"microseconds", some.count() % 1000 * 1000}};
    };
    time["total"] = json_of(total);
    set_each(time, "user system", json_of(Millis{0}));
    time["suspended"] = 0;
}

Json step_tres_json(const slurm::ListedStep& step) {
    const StepRecord& record = step.record;
    Json json;
    set_each(json["requested"], "max min average total", Json::array());
    set_each(json["consumed"], "max min average total", Json::array());
    // Slurm's word for what went into the tasks is "requested".
    if (step.use && step.ended) {
        const int tasks = std::max(record.tasks, 1);
        const auto& [cpu_time, most_memory, mean_memory] = *step.use;
        json["requested"]["max"] = used_tres_list(cpu_time / tasks, most_memory);
        json["requested"]["average"] = used_tres_list(cpu_time / tasks, mean_memory);
        json["requested"]["total"] = used_tres_list(cpu_time, mean_memory * tasks);
    }
    json["allocated"] = tres_list(record.cpus, record.memory, record.node_count, record.gpus);
    return json;
}

Json accounted_step_json(const Job& job, const slurm::ListedStep& step, Instant now) {
    const StepRecord& record = step.record;
    Json json;
    json["step"] = {{"id", formatted("{}.{}", job.id, step.id)}, {"name", record.name}};
    set_each(json["step"], "stdin stdout stderr stdin_expanded stdout_expanded stderr_expanded",
             "");
    json["state"] = Json::array({step.state});
    json["exit_code"] = slurm_exit_code(step.status);
    json["time"] = {{"elapsed", step.elapsed(now).count()},
                    {"start", slurm_time(record.started)},
                    {"end", slurm_time(step.ended)},
                    {"limit", slurm_infinity()}};
    add_cpu_times(json["time"], step.use.value_or(slurm::StepUse{}).cpu_time);
    json["nodes"] = {{"count", record.node_count},
                     {"range", record.nodes},
                     {"list", record.nodes.empty() ? Strings{} : expand_hosts(record.nodes)}};
    json["tasks"]["count"] = record.tasks;
    json["tres"] = step_tres_json(step);

    set_each(json, "pid kill_request_user", "");
    set_each(json["CPU"]["requested_frequency"], "min max", slurm_number(0));
    json["CPU"]["governor"] = "0";
    json["statistics"]["CPU"]["actual_frequency"] = 0;
    json["statistics"]["energy"]["consumed"] = slurm_number(0);
    json["task"]["distribution"] = "Unknown";
    return json;
}

Json accounted_times_json(const JobView& view, Instant now) {
    const Job& job = view.job;
    Json json;
    json["submission"] = epoch_seconds(view.submission->submitted);
    json["eligible"] = epoch_seconds(slurm::eligible_at(view));
    json["planned"] = slurm_number(time_waited(view, now).count());
    json["start"] = epoch_seconds(job.attempt.started);
    json["end"] = job.outcome ? epoch_seconds(job.outcome->at) : 0;
    json["elapsed"] = job.elapsed(now).count();
    json["limit"] = slurm_limit(view.spec().time_limit);
    add_cpu_times(json, job.finished() ? job.usage().cpu_time : Millis{0});
    return json;
}

void add_accounted_identity(Json& json, const JobView& view, const Viewpoint& from) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    const User& owner = view.submission->owner;
    json["job_id"] = job.id;
    json["array"] = {
        {"job_id", job.tasks.empty() ? 0 : job.submission},
        {"task_id", job.tasks.size() == 1 ? slurm_number(job.tasks.first()) : slurm_number({})},
        {"task", job.tasks.size() > 1 ? slurm::task_ids(view) : ""}};
    json["array"]["limits"]["max"]["running"]["tasks"] = spec.array_limit;
    json["name"] = spec.name;
    json["comment"] = {{"administrator", ""}, {"job", spec.comment}, {"system", ""}};
    json["cluster"] = from.cluster;
    json["partition"] = spec.queue;
    json["account"] = spec.account;
    json["qos"] = slurm::qos_of(spec);
    json["reservation"] = {{"id", 0}, {"name", spec.reservation}, {"requested", spec.reservation}};
    json["user"] = owner.name;
    json["group"] = from.group_name(owner.gid);
    json["association"] = {{"account", spec.account},
                           {"cluster", from.cluster},
                           {"partition", ""},
                           {"user", owner.name},
                           {"id", 0}};
}

void add_accounted_resources(Json& json, const JobView& view) {
    const Resources& asked = view.spec().resources;
    const Allocation& allocation = view.job.attempt.allocation;
    json["constraints"] = features_text(asked.features);
    json["required"] = {{"CPUs", asked.cpus()},
                        {"memory_per_cpu", slurm_memory_per_cpu(view)},
                        {"memory_per_node", slurm_memory_per_node(view)}};
    json["allocation_nodes"] = allocation.size();
    json["nodes"] = allocation.empty() ? "None assigned" : compress_hosts(nodes_of(allocation));
    json["tres"]["requested"] =
        billed_tres_list(asked.cpus(), asked.memory(), asked.hosts().value_or(1), asked.gpus());
    json["tres"]["allocated"] = allocation.empty() ? Json::array()
                                                   : billed_tres_list(view.cpus(), memory_of(view),
                                                                      view.nodes(), view.gpus());
}

}  // namespace

std::string slurm_accounted_job(const JobView& view, const std::vector<slurm::ListedStep>& steps,
                                const Viewpoint& from) {
    const Job& job = view.job;
    const JobSpec& spec = view.spec();
    Json json;
    add_accounted_identity(json, view, from);
    json["state"] = {{"current", Json::array({slurm::accounted_state(job)})},
                     {"reason", job.finished() ? "None" : slurm::reason(view)}};
    json["exit_code"] = slurm_exit_code(slurm::accounted_status(job));
    json["derived_exit_code"] = slurm_exit_code(job.attempt.steps.worst);
    json["hold"] = job.held;
    json["priority"] = slurm_number(slurm::priority(view));
    json["restart_cnt"] = job.restarts;
    json["time"] = accounted_times_json(view, from.now);
    add_accounted_resources(json, view);

    const Logs logs = from.logs_of(view);
    json["submit_line"] = spec.submit_line;
    json["working_directory"] = spec.program.folder;
    json["container"] = spec.program.container;
    set_each(json, "stdin stdin_expanded",
             spec.streams.input.empty() ? "/dev/null" : spec.streams.input);
    set_each(json, "stdout stdout_expanded", logs.output.path);
    set_each(json, "stderr stderr_expanded", logs.error.path);
    json["steps"] = list_of(steps, [&](const slurm::ListedStep& step) {
        return accounted_step_json(job, step, from.now);
    });

    set_each(json, "block extra failed_node kill_request_user licenses qosreq script used_gres",
             "");
    json["flags"] = Json::array();
    json["het"] = {{"job_id", 0}, {"job_offset", slurm_number({})}};
    json["mcs"]["label"] = "";
    json["segment_size"] = 0;
    json["wckey"] = {{"wckey", ""}, {"flags", Json::array()}};
    return dump(json);
}

}  // namespace berth::json
