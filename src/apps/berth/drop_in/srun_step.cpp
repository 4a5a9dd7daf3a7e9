#include "apps/berth/drop_in/srun_step.h"

#include <fcntl.h>
#include <unistd.h>

#include "apps/berth/console.h"
#include "apps/berth/drop_in/broadcast.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/checks/mpi_use.h"
#include "client/checks/shell_state.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::cli {
namespace {

// For --async. The command returns, and a child of it goes on as the step's client.
void go_to_background(const slurm::StepCall& call, int step) {
    if (!call.settings.has("quiet")) {
        print(formatted("{}{}.{}\n", call.settings.has("parsable") ? "" : "Submitted step ",
                        call.view.job.id, step));
    }
    const pid_t child = fork();
    if (child < 0) fail_errno("start the step's client");
    if (child > 0) _exit(0);

    setsid();
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(nothing.get(), stream);
}

Grant await_grant(steps::JobConnection& job_connection, const slurm::StepCall& call,
                  const StepNeeds& needs) {
    const JobId job = job_connection.view().job.id;
    const bool quiet = call.settings.has("quiet");
    const bool is_async = call.settings.has("async");
    bool is_in_background = false;
    std::string blockers;
    const auto on_blocked = [&](const steps::Blocked& blocked) {
        blockers = printable(blocked.reason);
        if (call.settings.has("immediate")) return;
        if (blocked.step) go_to_background(call, *blocked.step);
        is_in_background = blocked.step.has_value();
        if (quiet) return;
        print_error(formatted(
            "srun: Job {} step creation temporarily disabled, retrying (Requested nodes are busy)\n"
            "srun: {}; --overlap would share them\n",
            job, blockers));
    };

    // Until the step starts, a signal simply ends this command.
    const auto grant = job_connection.reserve(
        {.needs = needs,
         .of_session = call.made_the_job,
         .wants_number_now = is_async,
         .submit_line = call.made_the_job ? call.view.spec().submit_line : own_command_line()},
        on_blocked, slurm::timeout_of(call.settings));
    if (!grant)
        fail(Code::wrong_state, blockers, "leave out --immediate to wait, or add --overlap");
    if (!blockers.empty() && !quiet) print_error(formatted("srun: Step created for job {}\n", job));
    if (is_async && !is_in_background) go_to_background(call, grant->step);
    return *grant;
}

// Without a count of tasks, a step has at least as many as its --multi-prog file names.
StepNeeds needs_of(slurm::StepCall& call) {
    Strings warnings;
    StepNeeds needs = slurm::step_needs(call, warnings);
    const int named = slurm::tasks_named_in(call.commands);
    const bool has_count = call.settings.last_of({"ntasks", "ntasks-per-node"}) != nullptr ||
                           call.environment.contains("SLURM_NTASKS");
    if (named > needs.tasks && !has_count) {
        call.settings.add("ntasks", std::to_string(named));
        warnings.clear();
        needs = slurm::step_needs(call, warnings);
    }

    for (const auto& warning : warnings) print_error(formatted("srun: Warning: {}\n", warning));
    return needs;
}

bool runs_mpi_program(const slurm::StepCall& call) {
    Strings words = call.commands.empty() ? call.program.arguments : Strings{};
    for (const slurm::TaskCommand& command : call.commands)
        words.insert(words.end(), command.words.begin(), command.words.end());
    return checks::uses_mpi(words, call.program.folder, call.environment);
}

// The file that the step's first word names on this host; empty if there is none.
std::string program_file(const slurm::StepCall& call) {
    const std::string& word = call.program.arguments.front();
    const checks::ShellState shell(call.environment, call.program.folder);
    const std::string found = shell.find_program(word, {});
    return found.empty() ? shell.find_program("./" + word, {}) : found;
}

// A step whose --export leaves PATH out must not run another program of the same name.
void pin_program(const slurm::StepCall& call, StepPlan& plan) {
    if (plan.nodes.front().environment.contains("PATH") || !call.commands.empty() ||
        !call.program.container.empty())
        return;
    const std::string file = program_file(call);
    if (file.empty()) return;
    for (NodeWork& work : plan.nodes) work.program.arguments.front() = file;
}

// For --bcast. Points the plan at the copies, and returns what is to be copied.
Broadcast plan_broadcast(const slurm::StepCall& call, int step, StepPlan& plan) {
    const Settings& settings = call.settings;
    Broadcast request{
        .source = program_file(call),
        .replaces = true,
        .sends_libraries = settings.read("send-libs", slurm::parse_yes_or_no).value_or(false),
        .excluded_folders = settings.text("bcast-exclude")};
    if (!call.commands.empty())
        fail(Code::conflict, "--bcast cannot be used with --multi-prog",
             "copy each program with sbcast");
    if (request.source.empty())
        fail(Code::bad_value,
             formatted("--bcast finds no program {}", in_quotes(call.program.arguments.front())),
             "give its path");

    const std::string typed = settings.text("bcast").value_or("");
    for (NodeWork& work : plan.nodes) {
        std::string path = resolve_path(call.program.folder, typed);
        if (typed.empty() || typed.ends_with('/')) {
            path =
                resolve_path(path, formatted("slurm_bcast_{}.{}_{}", call.view.job.id, step,
                                             call.view.job.attempt.allocation.at(work.part).node));
        }
        work.program.arguments.front() = request.destinations[work.part] = path;

        if (!request.sends_libraries) continue;
        std::string& search_path = work.environment["LD_LIBRARY_PATH"];
        search_path.insert(0, library_folder_of(path) + (search_path.empty() ? "" : ":"));
    }
    return request;
}

// Runs the program of --prolog or --epilog, with the step's command as its arguments. Returns its
// exit code.
int run_srun_script(const std::string& option, const slurm::StepCall& call, const StepPlan& plan) {
    const std::string program = call.settings.text(option).value_or("none");
    if (lower(program) == "none") return 0;

    Strings words = call.program.arguments;
    words.insert(words.begin(), program);
    Environment environment = own_environment();
    for (const auto& [name, value] : plan.nodes.front().environment) {
        if (name.starts_with("SLURM_")) environment[name] = value;
    }
    environment["SLURM_SCRIPT_CONTEXT"] = option + "_srun";

    const pid_t child = fork_to_run("srun-script", {}, [&] {
        reset_signals();
        const int reason = execute(program, words, environment);
        print_error(formatted("srun: error: cannot run the {} {}: {}\n", option, in_quotes(program),
                              errno_text(reason)));
        return 1;
    });
    return wait_for(child).shell_code();
}

// A client that resumes a session finds the step running, and does none of this again.
void prepare_step(steps::JobConnection& job_connection, const slurm::StepCall& call,
                  const Grant& grant, StepPlan& plan) {
    if (grant.repeated) return;
    pin_program(call, plan);
    if (call.settings.has("bcast"))
        broadcast(job_connection, plan_broadcast(call, grant.step, plan), "srun");

    const auto binding = call.settings.read("cpu-bind", slurm::parse_cpu_binding);
    if (binding && binding->is_verbose)
        print_error(slurm::describe_cpu_binding(plan, call.view.job.attempt.allocation));

    const int code = run_srun_script("prolog", call, plan);
    if (code != 0)
        fail(Code::system,
             formatted("the prolog failed with exit code {}, so the step was not run", code));
}

}  // namespace

std::vector<slurm::TaskCommand> read_task_commands(const Settings& settings, const Strings& words,
                                                   const std::string& folder) {
    if (!settings.has("multi-prog")) return {};
    const std::string& typed = words.front();
    const std::string text = decode_text(read_file(resolve_path(folder, typed)), typed);
    try {
        return slurm::parse_task_commands(text);
    } catch (const Failure& failure) {
        locate(failure.error(), typed, text);
        throw;
    }
}

steps::StepResult run_srun_step(steps::JobConnection& job_connection, slurm::StepCall call,
                                const std::string& folder, bool display) {
    if (const std::string option = slurm::option_for_newer_server(call); !option.empty())
        job_connection.require_level(steps::ServerLevel::task_options, option);
    call.commands = read_task_commands(call.settings, call.program.arguments, folder);
    call.mpi_default = job_connection.facts().mpi_default;

    const StepNeeds needs = needs_of(call);
    // A mistake in the file is told before the step waits for its CPUs.
    if (!call.commands.empty()) slurm::commands_by_rank(call.commands, needs.tasks, {});
    call.program_uses_mpi = slurm::goes_by_program(call, needs) && runs_mpi_program(call);

    const Grant grant = await_grant(job_connection, call, needs);
    StepPlan plan = slurm::plan_step(call, needs, grant);
    plan.display = display;
    prepare_step(job_connection, call, grant, plan);

    const auto job_ending = [&](Cause cause) {
        return slurm::describe_step_abort(job_connection.view(), grant.step, cause, now());
    };
    steps::StepResult result =
        steps::run_step(job_connection, plan,
                        {.command = "srun",
                         .tasks_ended = slurm::describe_task_exit,
                         .job_ending = job_ending,
                         .input_hint = "; with --input=0, only task 0 gets it"});

    const int epilog_code = result.left_running ? 0 : run_srun_script("epilog", call, plan);
    if (epilog_code != 0)
        print_error(formatted("srun: error: the epilog failed with exit code {}\n", epilog_code));
    return result;
}

}  // namespace berth::cli
