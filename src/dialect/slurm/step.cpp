#include "dialect/slurm/step.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/format.h"
#include "dialect/exports.h"
#include "dialect/slurm/slurm.h"

namespace berth::slurm {
namespace {

// Set in a job that srun queued for itself, which then has the step's time limit and input.
constexpr const char* kOneStepMark = "BERTH_JOB_OF_ONE_STEP";

// The number that a variable such as "4(x2),3" starts with.
int leading_number(const Environment& job, std::string_view name, int otherwise) {
    const std::string text = variable(job, name);
    const auto number = to_number(text.substr(0, text.find_first_not_of("0123456789")));
    return static_cast<int>(std::min<std::int64_t>(number.value_or(otherwise), kMaxCount));
}

int count_tasks(const Settings& settings, const Environment& job) {
    const int job_nodes = leading_number(job, "SLURM_JOB_NUM_NODES", 1);
    const int cpus = leading_number(job, "SLURM_CPUS_ON_NODE", 1);
    const int on_node =
        job.contains("SLURM_NTASKS") ? leading_number(job, "SLURM_TASKS_PER_NODE", 1) : 1;
    const auto asked = settings.read("ntasks", parse_positive);
    const int tasks =
        asked.value_or(settings.read("ntasks-per-node", parse_positive).value_or(on_node));
    const int nodes =
        settings
            .read("nodes",
                  [](std::string_view text) { return parse_positive(cut(text, '-').before); })
            .value_or(std::min(job_nodes, asked.value_or(job_nodes)));
    if (nodes > 1) {
        fail(Code::unsupported, "srun cannot start tasks on more than one node",
             "give srun --nodes=1, or ask for one node in the job");
    }
    const int per_task = settings.read("cpus-per-task", parse_positive).value_or(1);
    if (multiply_counts(tasks, per_task) > cpus && !settings.has("overcommit")) {
        fail(Code::short_of_cpus,
             formatted("Unable to create step for job {}: More processors requested than permitted",
                       variable(job, "SLURM_JOB_ID")),
             formatted("the job has {} on this node: ask for more in the job, or fewer here",
                       counted(cpus, "CPU")));
    }
    return tasks;
}

int gpu_count(std::string_view text) { return parse_count(text.substr(text.rfind(':') + 1)); }

Environment step_environment(const Settings& settings, Environment job, int tasks, int number) {
    Strings ranks;
    for (int rank = 0; rank < tasks; ++rank) ranks.push_back(std::to_string(rank));
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS",
                             "SLURM_TASKS_PER_NODE", "SLURM_STEP_TASKS_PER_NODE"}) {
        job[name] = std::to_string(tasks);
    }
    job["SLURM_STEP_ID"] = job["SLURM_STEPID"] = std::to_string(number);
    job["SLURM_STEP_NODELIST"] = variable(job, "SLURMD_NODENAME");
    job["SLURM_STEP_NUM_NODES"] = job["SLURM_NNODES"] = "1";
    job["SLURM_GTIDS"] = join(ranks, ",");
    job["SLURM_LAUNCH_NODE_IPADDR"] = "127.0.0.1";
    if (job.contains("SLURM_JOB_GPUS")) job["SLURM_STEP_GPUS"] = job["SLURM_JOB_GPUS"];
    if (const auto cpus = settings.text("cpus-per-task")) job["SLURM_CPUS_PER_TASK"] = *cpus;
    if (settings.text("gres") == "none") job["CUDA_VISIBLE_DEVICES"] = "";
    for (const auto& item : split_quoted_list(settings.text("export").value_or(""))) {
        const auto [name, value, has_value] = cut(item, '=');
        if (has_value) job[std::string(name)] = value;
    }
    return job;
}

void plan_share(const Settings& settings, const Environment& job, Step& step) {
    const int tasks = static_cast<int>(step.tasks.size());
    const std::string of_job = variable(job, "SLURM_GPUS_PER_TASK");
    step.job_gpus = items(variable(step.tasks.front().environment, "CUDA_VISIBLE_DEVICES"));
    step.job_cpus = leading_number(job, "SLURM_CPUS_ON_NODE", 1);
    step.gpus_per_task =
        settings.read("gpus-per-task", gpu_count).value_or(of_job.empty() ? 0 : gpu_count(of_job));
    step.gpus = step.job_gpus.empty() ? 0 : multiply_counts(step.gpus_per_task, tasks);
    if (const Setting* some = settings.last_of({"gpus", "gpus-per-node", "gres"});
        some != nullptr && step.gpus == 0 &&
        (some->option->name != "gres" || some->value.starts_with("gpu:"))) {
        const std::string_view first = cut(some->value, ',').before;
        step.gpus = is_digit(first.empty() ? ' ' : first.back()) ? gpu_count(first) : 1;
    }
    if (std::cmp_greater(step.gpus, step.job_gpus.size())) {
        fail(Code::short_of_gpus, "the step needs more GPUs than the job has",
             "ask for more in the job, or fewer here");
    }
    if (settings.last_of({"exclusive", "exact"}) != nullptr) {
        const int per_task = settings.read("cpus-per-task", parse_positive)
                                 .value_or(leading_number(job, "SLURM_CPUS_PER_TASK", 1));
        step.cpus = std::min(multiply_counts(tasks, per_task), step.job_cpus);
    }
    // A step inside a step would wait for what its own parent holds.
    if (settings.has("overlap") || job.contains("SLURM_STEP_ID")) {
        deal_gpus(step, {step.job_gpus.begin(), step.job_gpus.begin() + step.gpus});
        step.gpus = step.cpus = 0;
    }
}

}  // namespace

void deal_gpus(Step& step, const Strings& gpus) {
    if (gpus.empty()) return;
    auto next = gpus.begin();
    for (Task& task : step.tasks) {
        const auto first = std::exchange(next, next + step.gpus_per_task);
        task.environment["CUDA_VISIBLE_DEVICES"] =
            join(first == next ? gpus : Strings(first, next), ",");
    }
}

Step plan_step(const Settings& settings, const Environment& job, int number) {
    const int tasks = count_tasks(settings, job);
    const Environment shared = step_environment(settings, job, tasks, number);
    Step step{
        .node = variable(job, "SLURMD_NODENAME"),
        .folder = settings.text("chdir").value_or(""),
        .label = settings.has("label"),
        .append =
            settings.text("open-mode").value_or(variable(job, "SLURM_OPEN_MODE")).starts_with('a'),
        .kill_on_bad_exit = settings.text("kill-on-bad-exit").value_or("0") != "0"};
    for (int rank = 0; rank < tasks; ++rank) {
        Task task{.environment = shared};
        task.environment["SLURM_PROCID"] = task.environment["SLURM_LOCALID"] = std::to_string(rank);
        task.output = expand_file_pattern(settings.text("output").value_or(""), task.environment);
        task.error =
            settings.has("error")
                ? expand_file_pattern(settings.text("error").value_or(""), task.environment)
                : task.output;
        step.tasks.push_back(std::move(task));
    }
    plan_share(settings, job, step);
    if (settings.text("mpi").value_or("none") != "none") {
        step.warnings.emplace_back("--mpi has no effect here: start MPI programs with mpirun");
    }
    for (const char* name : {"time", "input"}) {
        if (settings.has(name) && !job.contains(kOneStepMark)) {
            step.warnings.push_back(formatted("--{} has no effect on a step", name));
        }
    }
    return step;
}

Settings allocation_for(const Settings& step) {
    Settings job(sbatch_grammar());
    for (const Setting& setting : step.all()) {
        const std::string_view name = setting.option->name;
        const bool in_both = sbatch_grammar().find(name) == setting.option;
        if (in_both && !is_among(name, {"output", "error", "chdir"})) job.add(setting);
    }
    return job;
}

void make_one_step_job(Draft& draft, const Strings& words) {
    JobSpec& spec = draft.spec;
    if (!draft.settings.has("job-name")) spec.name = base_name(words.front());
    spec.program.command = shell_command(words);
    spec.streams = {.input = spec.streams.input, .kept_by_berth = true};
    draft.payload.environment[kOneStepMark] = "1";
}

}  // namespace berth::slurm
