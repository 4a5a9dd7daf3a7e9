// A Slurm job's variables and file names.
#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

// Without a count of tasks, Slurm reports as many as the CPUs could hold. mpirun goes by this.
std::string tasks_per_node(Allocation allocation, const Phrasing& asked) {
    for (NodeAllocation& node_allocation : allocation) {
        if (!asked.tasks)
            node_allocation.tasks = node_allocation.cpus / asked.cpus_per_task.value_or(1);
    }
    return run_lengths(allocation, &NodeAllocation::tasks);
}

class Variables {
public:
    explicit Variables(Environment& environment) : environment_(environment) {}

    template <class Value>
    void set(std::initializer_list<std::string_view> names, const Value& value) {
        for (const auto name : names)
            environment_[formatted("SLURM_{}", name)] = formatted("{}", value);
    }
    void set_given(std::initializer_list<std::string_view> names, std::int64_t value) {
        if (value > 0) set(names, value);
    }

private:
    Environment& environment_;
};

void add_identity(Variables slurm, const Launch& launch, pid_t script_pid) {
    const JobSpec& spec = launch.view.spec();
    const Job& job = launch.view.job;
    const User& owner = launch.view.submission->owner;
    slurm.set({"JOB_ID", "JOBID"}, job.id);
    slurm.set({"JOB_NAME"}, spec.name);
    slurm.set({"JOB_PARTITION"}, spec.queue);
    slurm.set({"JOB_QOS"}, spec.qos.empty() ? kUsualQos : spec.qos);
    if (!spec.reservation.empty()) slurm.set({"JOB_RESERVATION"}, spec.reservation);
    slurm.set({"JOB_USER"}, owner.name);
    slurm.set({"JOB_UID"}, owner.uid);
    slurm.set({"JOB_GID"}, owner.gid);
    slurm.set({"CLUSTER_NAME"}, launch.cluster);
    slurm.set({"SUBMIT_DIR"}, spec.submit_folder);
    slurm.set({"SUBMIT_HOST"}, spec.submit_host);
    slurm.set({"TASK_PID"}, script_pid);
    slurm.set({"GTIDS", "LOCALID", "NODEID", "PROCID", "PRIO_PROCESS"}, 0);
    if (!spec.account.empty()) slurm.set({"JOB_ACCOUNT"}, spec.account);
    if (!spec.program.container.empty()) slurm.set({"CONTAINER"}, spec.program.container);
    slurm.set_given({"RESTART_COUNT"}, job.restarts);

    if (job.tasks.empty()) return;
    slurm.set({"ARRAY_JOB_ID"}, job.submission);
    slurm.set({"ARRAY_TASK_ID"}, job.tasks.first());
    slurm.set({"ARRAY_TASK_COUNT"}, spec.array.size());
    slurm.set({"ARRAY_TASK_MIN"}, spec.array.first());
    slurm.set({"ARRAY_TASK_MAX"}, spec.array.last());
    slurm.set({"ARRAY_TASK_STEP"},
              spec.array.ranges.size() == 1 ? spec.array.ranges.front().step : 1);
}

// Slurm takes a year for no limit.
void add_times(Variables slurm, const JobView& view) {
    if (!view.job.attempt.started) return;
    const auto start = std::chrono::floor<Seconds>(*view.job.attempt.started).time_since_epoch();
    const Seconds limit = view.spec().time_limit.value_or(std::chrono::days{365});
    slurm.set({"JOB_START_TIME"}, start.count());
    slurm.set({"JOB_END_TIME"}, (start + limit).count());
}

void add_allocation(Variables slurm, const Allocation& allocation, const Resources& resources) {
    const NodeAllocation& first = allocation.front();
    slurm.set({"JOB_NODELIST", "NODELIST"}, compress_hosts(nodes_of(allocation)));
    slurm.set({"JOB_NUM_NODES", "NNODES"}, allocation.size());
    slurm.set({"NODE_ALIASES"}, "(null)");
    slurm.set({"TOPOLOGY_ADDR"}, first.node);
    slurm.set({"TOPOLOGY_ADDR_PATTERN"}, "node");
    slurm.set({"CPUS_ON_NODE"}, first.cpus);
    slurm.set({"JOB_CPUS_PER_NODE"}, run_lengths(allocation, &NodeAllocation::cpus));
    slurm.set({"TASKS_PER_NODE"}, tasks_per_node(allocation, resources.phrasing));
    if (!first.gpus.empty()) {
        slurm.set({"JOB_GPUS"}, gpu_indices(first));
        slurm.set({"GPUS_ON_NODE"}, first.gpus.size());
    }

    const Phrasing& asked = resources.phrasing;
    slurm.set_given({"NTASKS", "NPROCS"}, asked.tasks.value_or(0));
    slurm.set_given({"NTASKS_PER_NODE"}, asked.tasks_per_host.value_or(0));
    slurm.set_given({"CPUS_PER_TASK"}, asked.cpus_per_task.value_or(0));
    slurm.set_given({"CPUS_PER_GPU"}, asked.cpus_per_gpu.value_or(0));

    const std::string model = resources.gpu_model();
    const auto set_gpus = [&](std::string_view name, std::optional<int> count) {
        if (count) slurm.set({name}, formatted("{}{}{}", model, model.empty() ? "" : ":", *count));
    };
    set_gpus("GPUS", asked.gpus);
    set_gpus("GPUS_PER_NODE", asked.gpus_per_host);
    set_gpus("GPUS_PER_TASK", asked.gpus_per_task);

    slurm.set_given({"MEM_PER_NODE"},
                    resources.all_memory ? first.memory : resources.memory_per_host);
    slurm.set_given({"MEM_PER_CPU"}, resources.memory_per_cpu);
    slurm.set_given({"MEM_PER_GPU"}, resources.memory_per_gpu);
}

// Two in a row leave one.
std::string without_backslashes(std::string_view pattern) {
    std::string path;
    bool is_escaped = false;
    for (const char c : pattern) {
        is_escaped = c == '\\' && !is_escaped;
        if (!is_escaped) path += c;
    }
    return path;
}

std::optional<std::string> pattern_value(char code, const Environment& variables) {
    const auto get = [&](std::string_view name, std::string_view otherwise = {}) {
        return variables.contains(name) ? variable(variables, name) : std::string(otherwise);
    };
    std::string id = get("SLURM_JOB_ID");
    switch (code) {
    case '%': return "%";
    case 'A': return get("SLURM_ARRAY_JOB_ID", id);
    case 'a': return get("SLURM_ARRAY_TASK_ID", "4294967294");
    case 'b': return std::string(1, get("SLURM_ARRAY_TASK_ID", "4294967294").back());
    case 'J': return variables.contains("SLURM_STEP_ID") ? id + "." + get("SLURM_STEP_ID") : id;
    case 'j': return id;
    case 'N': return get("SLURMD_NODENAME");
    case 'n': return get("SLURM_NODEID");
    case 'r': return get("SLURM_RESTART_COUNT", "0");
    case 'S': return lasting_id(to_number(id).value_or(0));
    case 's': return get("SLURM_STEP_ID", "batch");
    case 't': return get("SLURM_PROCID");
    case 'u': return get("SLURM_JOB_USER");
    case 'x': return get("SLURM_JOB_NAME");
    default: return std::nullopt;
    }
}

}  // namespace

std::string run_lengths(const Allocation& allocation, int NodeAllocation::* amount) {
    Strings runs;
    for (std::size_t from = 0; from < allocation.size();) {
        std::size_t to = from;
        while (to < allocation.size() && allocation[to].*amount == allocation[from].*amount) ++to;
        runs.push_back(formatted("{}{}", allocation[from].*amount,
                                 to - from > 1 ? formatted("(x{})", to - from) : ""));
        from = to;
    }
    return join(runs, ",");
}

std::string lasting_id(JobId job) { return formatted("s{:013}", job); }

std::string expand_file_pattern(std::string_view pattern, const Environment& variables) {
    constexpr std::int64_t kWidestNumber = 10;
    if (contains(pattern, "\\")) return without_backslashes(pattern);
    std::string path;
    for (;;) {
        const auto [literal, rest, found] = cut(pattern, '%');
        path += literal;
        if (!found) return path;
        const std::size_t digits = rest.find_first_not_of("0123456789");
        const auto value = digits == std::string_view::npos
                               ? std::nullopt
                               : pattern_value(rest[digits], variables);
        if (!value) {
            path += '%';
            pattern = rest;
            continue;
        }
        const auto padding = std::min(to_number(rest.substr(0, digits)).value_or(0), kWidestNumber);
        path += all_digits(*value) && padding > 0 ? formatted("{:0>{}}", *value, padding) : *value;
        pattern = rest.substr(digits + 1);
    }
}

Runtime runtime(const Launch& launch, const Surroundings& surroundings) {
    const JobSpec& spec = launch.view.spec();
    const Job& job = launch.view.job;
    Runtime runtime{.variables = {{"HOSTNAME", job.attempt.allocation.front().node}},
                    .of_node = {{"SLURMD_NODENAME", launch.node_allocation().node}},
                    .folder = spec.program.folder};
    if (!spec.session) runtime.variables["ENVIRONMENT"] = "BATCH";

    add_identity(Variables(runtime.variables), launch, surroundings.script_pid);
    add_times(Variables(runtime.variables), launch.view);
    add_allocation(Variables(runtime.variables), job.attempt.allocation, spec.resources);
    if (const auto share = granted_share(spec.resources))
        set_share_variable(*share, runtime.variables);
    if (!spec.resources.licenses.empty())
        runtime.variables["SLURM_JOB_LICENSES"] = counts_text(spec.resources.licenses);
    if (spec.streams.append_output) runtime.variables["SLURM_OPEN_MODE"] = "a";
    const Environment known = job_variables(runtime, {});

    const auto path = [&](std::string_view pattern) {
        return pattern.empty() ? ""
                               : resolve_path(runtime.folder, expand_file_pattern(pattern, known));
    };
    const std::string_view usual_output = job.tasks.empty() ? "slurm-%j.out" : "slurm-%A_%a.out";
    runtime.input = path(spec.streams.input);
    const std::string usual_name = expand_file_pattern(usual_output, known);
    runtime.output = {path(spec.streams.output.empty() ? usual_output : spec.streams.output),
                      usual_name};
    runtime.error = {path(spec.streams.error), usual_name};
    return runtime;
}

std::string expand_file_pattern(std::string_view pattern, const JobView& view) {
    const Job& job = view.job;
    Environment variables{
        {"SLURM_JOB_ID", std::to_string(job.id)},
        {"SLURM_ARRAY_JOB_ID", std::to_string(job.submission)},
        {"SLURM_JOB_NAME", view.spec().name},
        {"SLURM_JOB_USER", view.submission->owner.name},
        {"SLURMD_NODENAME", job.attempt.allocation.empty() ? "" : job.attempt.allocation[0].node},
        {"SLURM_NODEID", "0"},
        {"SLURM_PROCID", "0"}};
    if (!job.tasks.empty()) variables["SLURM_ARRAY_TASK_ID"] = std::to_string(job.tasks.first());
    return expand_file_pattern(pattern, variables);
}

std::string ending_notice(const JobView& view, Cause cause, Instant now) {
    // The kernel has no part in ending a job that is over its share of a GPU.
    const bool is_over_share =
        view.job.outcome && view.job.outcome->reason == EndReason::gpu_memory_limit;
    if (cause == Cause::out_of_memory && !is_over_share) {
        return formatted(
            "slurmstepd-{}: error: Detected 1 oom-kill event(s) in StepId={}.batch. Some of your "
            "processes may have been killed by the cgroup out-of-memory handler.\n",
            view.job.attempt.allocation.front().node, view.job.id);
    }
    std::string_view why = cause == Cause::time_limit ? " DUE TO TIME LIMIT" : "";
    if (is_over_share) why = " DUE TO GPU MEMORY LIMIT";
    if (cause == Cause::requeued) why = " DUE TO JOB REQUEUE";
    return formatted("slurmstepd-{0}: error: *** JOB {1} ON {0} CANCELLED AT {2}{3} ***\n",
                     view.job.attempt.allocation.front().node, view.job.id, format_iso_time(now),
                     why);
}

}  // namespace berth::slurm
