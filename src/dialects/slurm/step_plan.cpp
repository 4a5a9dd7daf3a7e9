// What each of a step's tasks is told, and where its streams go.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/slurm/gpu_binding.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

// Open MPI speaks only PMIx, so that is also the best answer to a script that asks for PMI-2.
bool wants_pmix(std::string_view type) {
    if (!type.starts_with("pmix_v")) require_one_of(type, {"none", "pmix", "pmi2"}, "an MPI type");
    return type != "none";
}

bool differs_by_task(std::string_view pattern) {
    const auto name = [&](const char* id) {
        return expand_file_pattern(
            pattern, {{"SLURM_PROCID", id}, {"SLURM_NODEID", id}, {"SLURMD_NODENAME", id}});
    };
    return name("0") != name("1");
}

class Planner {
public:
    Planner(const StepCall& call, const StepNeeds& needs, const Grant& grant)
        : call_(call),
          settings_(call.settings),
          needs_(needs),
          grant_(grant),
          environment_(exported()) {
        for (const StepShare& step_share : grant.nodes) {
            NodeAllocation& node_allocation =
                nodes_.emplace_back(call.view.job.attempt.allocation.at(step_share.part));
            node_allocation.tasks = static_cast<int>(step_share.ranks.size());
        }
        add_step_variables();
    }

    StepPlan plan() const {
        const std::string mode =
            settings_.text("open-mode").value_or(variable(environment_, "SLURM_OPEN_MODE"));
        StepPlan plan{.terminal = call_.terminal,
                      .input = shared_file(pattern("input")),
                      .output = shared_file(pattern("output")),
                      .error = shared_file(pattern("error")),
                      .append = grant_.repeated || lower(mode).starts_with('a'),
                      .end_on_failure = settings_.text("kill-on-bad-exit").value_or("0") != "0"};

        if (const auto limit = settings_.read("time", parse_time_limit);
            limit > Seconds{0} && !call_.made_the_job)
            plan.time_limit = limit;
        if (const auto wait = settings_.read("wait", parse_count); wait > 0)
            plan.wait_after_first = Seconds{wait.value_or(0)};

        for (std::size_t node = 0; node < nodes_.size(); ++node)
            plan.nodes.push_back(work_for(node, plan.append));
        return plan;
    }

private:
    Environment exported() const {
        Environment environment = call_.environment;
        if (call_.made_the_job || !settings_.has("export")) return environment;
        const Strings list = split_quoted_list(settings_.text("export").value_or(""));
        if (std::ranges::none_of(list,
                                 [](const std::string& item) { return upper(item) == "ALL"; })) {
            std::erase_if(environment, [&](const auto& entry) {
                const std::string& name = entry.first;
                return !name.starts_with("SLURM") && !name.starts_with("BERTH_") &&
                       !is_among(name, list) &&
                       !is_among(name,
                                 {"TMPDIR", "CUDA_DEVICE_ORDER", "MASTER_ADDR", "MASTER_PORT"});
            });
        }

        for (const auto& item : list) {
            if (const auto [name, value, has_value] = cut(item, '='); has_value)
                environment[std::string(name)] = value;
        }
        return environment;
    }

    void add_step_variables() {
        const auto set = [&](std::initializer_list<const char*> names, const auto& value) {
            for (const char* name : names)
                environment_[formatted("SLURM_{}", name)] = formatted("{}", value);
        };
        set({"STEP_ID", "STEPID"}, grant_.step);
        set({"STEP_NODELIST"}, compress_hosts(nodes_of(nodes_)));
        set({"STEP_NUM_NODES"}, nodes_.size());
        set({"STEP_NUM_TASKS"}, needs_.tasks);
        set({"STEP_TASKS_PER_NODE"}, run_lengths(nodes_, &NodeAllocation::tasks));
        set({"UMASK"}, formatted("{:04o}", call_.program.umask));
        set({"LAUNCH_NODE_IPADDR", "SRUN_COMM_HOST"}, variable(environment_, "BERTH_HEAD_ADDR"));
        set({"DISTRIBUTION"}, needs_.distribution == Distribution::cyclic ? "cyclic" : "block");
        if (!settings_.has("preserve-env")) {
            set({"NTASKS", "NPROCS"}, needs_.tasks);
            set({"NNODES"}, nodes_.size());
            set({"TASKS_PER_NODE"}, run_lengths(nodes_, &NodeAllocation::tasks));
        }
        if (settings_.has("cpus-per-task")) set({"CPUS_PER_TASK"}, needs_.cpus_per_task);
        if (settings_.has("job-name")) set({"JOB_NAME"}, needs_.name);
        if (needs_.tasks_per_node > 0) set({"NTASKS_PER_NODE"}, needs_.tasks_per_node);
        for (const char* name : {"SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"}) environment_.erase(name);
    }

    // Without --error, stderr goes where stdout does.
    std::string pattern(std::string_view option) const {
        std::string text =
            settings_.text(option).value_or(option == "error" ? pattern("output") : "");
        return lower(text) == "all" || text == "-" ? "" : text;
    }

    std::string file_for(const std::string& text, const Environment& variables) const {
        return resolve_path(call_.program.folder, expand_file_pattern(text, variables));
    }

    // The client opens a file that all tasks share, so that one node cannot truncate what another
    // has written.
    std::string shared_file(const std::string& text) const {
        const bool is_file = !text.empty() && lower(text) != "none" && !all_digits(text);
        return is_file && !differs_by_task(text) ? file_for(text, environment_) : "";
    }

    // A number names the one task that keeps the stream.
    std::string own_file(std::string_view option, const Task& task,
                         const Environment& of_node) const {
        const std::string text = pattern(option);
        if (lower(text) == "none" || (all_digits(text) && to_number(text) != task.rank) ||
            (call_.terminal && task.rank > 0))
            return "/dev/null";
        if (!differs_by_task(text)) return {};
        Environment variables = task.variables;
        variables.insert(of_node.begin(), of_node.end());
        return file_for(text, variables);
    }

    // An allocation of just these GPUs, which are positions among the node's.
    NodeAllocation with_gpus(std::size_t node, const std::vector<int>& gpus) const {
        NodeAllocation node_allocation;
        for (const int position : gpus)
            node_allocation.gpus.push_back(
                nodes_[node].gpus.at(static_cast<std::size_t>(position)));
        return node_allocation;
    }

    Environment environment_on(std::size_t node) const {
        const NodeAllocation& node_allocation = nodes_[node];
        Strings ranks;
        for (const int rank : grant_.nodes[node].ranks) ranks.push_back(std::to_string(rank));
        Environment environment = environment_;
        environment["SLURMD_NODENAME"] = environment["SLURM_TOPOLOGY_ADDR"] = node_allocation.node;
        environment["SLURM_NODEID"] = std::to_string(node);
        environment["SLURM_GTIDS"] = join(ranks, ",");
        environment["SLURM_CPUS_ON_NODE"] =
            std::to_string(is_exact() ? std::ssize(grant_.nodes[node].cpus) : node_allocation.cpus);
        if (const auto& gpus = grant_.nodes[node].gpus; !gpus.empty())
            environment["SLURM_GPUS_ON_NODE"] = std::to_string(gpus.size());
        return environment;
    }

    bool is_exact() const {
        return !call_.made_the_job && !needs_.overlap &&
               settings_.last_of({"exact", "exclusive"}) != nullptr;
    }

    NodeWork work_for(std::size_t node, bool append) const {
        const StepShare& step_share = grant_.nodes[node];
        const bool labels = settings_.has("label") && !call_.terminal;
        NodeWork work{
            .part = step_share.part,
            .program = call_.program,
            .environment = environment_on(node),
            .cpus = is_exact() ? step_share.cpus : std::vector<int>{},
            .append = append,
            .label_width = labels ? static_cast<int>(std::to_string(needs_.tasks - 1).size()) : 0,
            .whole_lines = needs_.tasks > 1 && !settings_.has("unbuffered"),
            .pid_variable = "SLURM_TASK_PID",
            .cannot_run = formatted("slurmstepd-{}: error: execve(): ", nodes_[node].node)};

        const GpuBinding binding =
            starts_mpi_daemons(call_) ? GpuBinding{} : gpu_binding(settings_, needs_.gpus_per_task);
        for (const int rank : step_share.ranks) {
            const int local = static_cast<int>(work.tasks.size());
            Task task{.rank = rank,
                      .variables = {{"SLURM_PROCID", std::to_string(rank)},
                                    {"SLURM_LOCALID", std::to_string(local)}},
                      .all_gpus = false,
                      .gpus = bind_gpus(binding, step_share.gpus, local)};
            const NodeAllocation own = with_gpus(node, task.gpus);
            if (!nodes_[node].gpus.empty()) set_other_gpu_variables(own, task.variables);
            if (!own.gpus.empty()) task.variables["SLURM_STEP_GPUS"] = gpu_indices(own);
            task.input = own_file("input", task, work.environment);
            task.output = own_file("output", task, work.environment);
            task.error = own_file("error", task, work.environment);
            task.takes_input = task.input.empty();
            work.tasks.push_back(std::move(task));
        }
        if (settings_.read("mpi", wants_pmix).value_or(false)) work.mpi = mpi_layout(node);
        return work;
    }

    MpiLayout mpi_layout(std::size_t node) const {
        MpiLayout layout{.name = formatted("berth.{}.{}", call_.view.job.id, grant_.step),
                         .node = node};
        for (std::size_t i = 0; i < nodes_.size(); ++i)
            layout.nodes.push_back({nodes_[i].node, grant_.nodes[i].ranks});
        return layout;
    }

    const StepCall& call_;
    const Settings& settings_;
    const StepNeeds& needs_;
    const Grant& grant_;
    Environment environment_;
    Allocation nodes_;  // of the step's nodes, with its own counts of tasks
};

}  // namespace

void check_step_options(const Settings& settings) {
    settings.read("mpi", wants_pmix);
    settings.read("distribution", parse_distribution);
    gpu_binding(settings, 0);
    settings.read("wait", parse_count);
    settings.read("time", parse_time_limit);
    timeout_of(settings);
}

StepPlan plan_step(const StepCall& call, const StepNeeds& needs, const Grant& grant) {
    return Planner(call, needs, grant).plan();
}

}  // namespace berth::slurm
