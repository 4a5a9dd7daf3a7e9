// What each of a step's tasks is told, and where its streams go.
#include <algorithm>

#include <csignal>
#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "base/signal_names.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/common/launchers.h"
#include "dialects/slurm/gpu_binding.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

enum class MpiType : std::uint8_t { by_program, none, pmix, pmi2 };

MpiType parse_mpi_type(std::string_view type) {
    if (type.starts_with("pmix_v")) return MpiType::pmix;
    require_one_of(type, {"none", "pmix", "pmi2"}, "an MPI type");
    if (type == "none") return MpiType::none;
    return type == "pmix" ? MpiType::pmix : MpiType::pmi2;
}

// mpirun's daemons serve their own ranks.
MpiType mpi_type_of(const StepCall& call) {
    if (const auto asked = call.settings.read("mpi", parse_mpi_type)) return *asked;
    if (starts_mpi_daemons(call)) return MpiType::none;
    return call.mpi_default.empty() ? MpiType::by_program : parse_mpi_type(call.mpi_default);
}

std::vector<int> parse_signal_list(std::string_view text) {
    std::vector<int> numbers;
    for (const auto& name : items(text)) {
        const int number = parse_signal(name);
        if (number == SIGKILL || number == SIGSTOP)
            fail(Code::bad_value, signal_name(number) + " cannot be ignored", "leave it out");
        numbers.push_back(number);
    }
    return numbers;
}

// The value "none" switches off what a variable has asked for.
std::string task_script(const Settings& settings, std::string_view option) {
    const std::string program = settings.text(option).value_or("");
    return lower(program) == "none" ? "" : program;
}

void check_async(const Settings& settings) {
    if (settings.has("parsable") && !settings.has("async"))
        fail(Code::conflict, "--parsable is only for --async", "leave it out");
    if (!settings.has("async")) return;

    const std::string input = lower(settings.text("input").value_or("none"));
    if (settings.last_of({"pty", "x11"}) != nullptr || input == "all" || all_digits(input)) {
        fail(Code::conflict, "a step with --async has no terminal, display or input from srun",
             "name a file with --input, or leave out --async");
    }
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
          environment_(exported()),
          cpu_binding_(settings_.read("cpu-bind", parse_cpu_binding).value_or(CpuBinding{})) {
        const Strings& words = call.program.arguments;
        if (!call.commands.empty())
            commands_ =
                commands_by_rank(call.commands, needs.tasks, {words.begin() + 1, words.end()});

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
        StepPlan plan{
            .terminal = call_.terminal,
            .input = shared_file(pattern("input")),
            .output = shared_file(pattern("output")),
            .error = shared_file(pattern("error")),
            .append = grant_.repeated || lower(mode).starts_with('a'),
            .end_on_failure = ends_on_failure(),
            .interrupt_kills = settings_.has("quit-on-interrupt"),
            .ignored_signals =
                settings_.read("ignore-signals", parse_signal_list).value_or(std::vector<int>{})};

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
    bool ends_on_failure() const { return settings_.text("kill-on-bad-exit").value_or("0") != "0"; }

    Environment exported() const {
        Environment environment = call_.environment;
        std::erase_if(environment, [](const auto& entry) {
            return is_pmi_variable(entry.first) || entry.first == "SLURM_EXTERNAL_LAUNCHER";
        });
        if (call_.made_the_job || !settings_.has("export")) return environment;
        const Strings list = split_quoted_list(settings_.text("export").value_or(""));
        const auto is_all = [](const std::string& item) { return upper(item) == "ALL"; };
        // mpirun's daemons pass the variables on to their ranks.
        if (std::ranges::none_of(list, is_all) && !starts_mpi_daemons(call_)) {
            const Strings defaults = items(variable(environment, kDefaultsVariable));
            std::erase_if(environment, [&](const auto& entry) {
                const std::string& name = entry.first;
                return !name.starts_with("SLURM") && !name.starts_with("BERTH_") &&
                       !is_among(name, list) && !is_among(name, defaults) &&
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
        for (const char* name : {"SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE"})
            environment_.erase(name);
    }

    // Without --error, stderr goes where stdout does.
    std::string pattern(std::string_view option) const {
        std::string usual = option == "error" ? pattern("output") : "";
        if (settings_.has("async") && option != "error")
            usual = option == "input" ? "none" : "slurm-%J.out";
        std::string text = settings_.text(option).value_or(usual);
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
        if (const auto& gpus = grant_.nodes[node].gpus; !gpus.empty()) {
            environment["SLURM_GPUS_ON_NODE"] = std::to_string(gpus.size());
            if (const auto share = gpu_share_of_step(call_))
                set_share_variable(*share, environment);
        }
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
            .cannot_run = formatted("slurmstepd-{}: error: execve(): ", nodes_[node].node),
            .mpi = mpi_layout(node),
            .number = grant_.step,
            .task_prolog = task_script(settings_, "task-prolog"),
            .task_epilog = task_script(settings_, "task-epilog"),
            .waits_for_children = settings_.has("wait-for-children"),
            .failure_ends_wait = ends_on_failure()};
        // MPICH refuses to choose when it is offered both PMI and PMIx.
        if (work.mpi && work.mpi->with_pmi) work.environment.emplace("MPIR_CVAR_PMI_VERSION", "1");

        const GpuBinding binding =
            starts_mpi_daemons(call_) ? GpuBinding{} : gpu_binding(settings_, needs_.gpus_per_task);
        for (const int rank : step_share.ranks) {
            const int local = static_cast<int>(work.tasks.size());
            Task task{.rank = rank,
                      .variables = {{"SLURM_PROCID", std::to_string(rank)},
                                    {"SLURM_LOCALID", std::to_string(local)}},
                      .all_gpus = false,
                      .gpus = bind_gpus(binding, step_share.gpus, local)};
            if (!commands_.empty()) task.arguments = commands_.at(static_cast<std::size_t>(rank));
            if (!starts_mpi_daemons(call_))
                task.threads =
                    bind_cpus(cpu_binding_, nodes_[node], step_share, needs_.cpus_per_task, local);

            const NodeAllocation own = with_gpus(node, task.gpus);
            if (!own.gpus.empty()) task.variables["SLURM_STEP_GPUS"] = gpu_indices(own);
            task.input = own_file("input", task, work.environment);
            task.output = own_file("output", task, work.environment);
            task.error = own_file("error", task, work.environment);
            task.takes_input = task.input.empty();
            work.tasks.push_back(std::move(task));
        }
        return work;
    }

    // Scripts name the type that suited another cluster's library, and a library that finds no
    // server runs each task alone. So wherever PMI is served, PMIx is too.
    std::optional<MpiLayout> mpi_layout(std::size_t node) const {
        const MpiType type = mpi_type_of(call_);
        if (type == MpiType::none || (type == MpiType::by_program && !call_.program_uses_mpi))
            return std::nullopt;

        MpiLayout layout{.name = formatted("berth.{}.{}", call_.view.job.id, grant_.step),
                         .node = node,
                         .with_pmi = type == MpiType::pmi2 || call_.program_uses_mpi,
                         .pmix_is_optional = type != MpiType::pmix};
        for (std::size_t i = 0; i < nodes_.size(); ++i)
            layout.nodes.push_back({nodes_[i].node, grant_.nodes[i].ranks});
        return layout;
    }

    const StepCall& call_;
    const Settings& settings_;
    const StepNeeds& needs_;
    const Grant& grant_;
    Environment environment_;
    CpuBinding cpu_binding_;
    std::vector<Strings> commands_;  // by rank, with --multi-prog
    Allocation nodes_;               // of the step's nodes, with its own counts of tasks
};

}  // namespace

// A job that passes its memory limit is ended as a whole.
void check_oom_kill_step(const Settings& settings) {
    settings.each("oom-kill-step", [](std::string_view value, const Setting&) {
        if (value.empty() || parse_number(value, 0, 1) == 1) return;
        fail(Code::unsupported, "a job's other tasks cannot go on after one has run out of memory",
             "leave the option out, and ask for enough memory");
    });
}

bool goes_by_program(const StepCall& call, const StepNeeds& needs) {
    const MpiType type = mpi_type_of(call);
    return needs.tasks > 1 && (type == MpiType::by_program || type == MpiType::pmix);
}

std::string option_for_newer_server(const StepCall& call) {
    if (is_arbitrary(call.settings)) return "--distribution=arbitrary";
    const Setting* setting = call.settings.last_of(
        {"multi-prog", "task-prolog", "task-epilog", "wait-for-children", "async"});
    return setting == nullptr ? "" : kSrun.spelling(*setting->option);
}

void check_step_options(const Settings& settings) {
    check_async(settings);
    check_oom_kill_step(settings);
    settings.read("mpi", parse_mpi_type);
    settings.read("distribution", parse_step_distribution);
    settings.read("cpu-bind", parse_cpu_binding);
    settings.read("ignore-signals", parse_signal_list);
    settings.read("send-libs", parse_yes_or_no);
    gpu_binding(settings, 0);
    settings.read("wait", parse_count);
    settings.read("time", parse_time_limit);
    timeout_of(settings);
}

StepPlan plan_step(const StepCall& call, const StepNeeds& needs, const Grant& grant) {
    return Planner(call, needs, grant).plan();
}

}  // namespace berth::slurm
