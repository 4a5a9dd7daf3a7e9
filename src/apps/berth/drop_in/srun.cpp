// srun. Inside a job it runs a step; outside, it first queues a job of the step's size.
#include <sys/prctl.h>

#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/session.h"
#include "apps/berth/steps.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/operations/drafting.h"
#include "dialects/common/exports.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::cli {
namespace {

Grant await_grant(steps::JobConnection& job_connection, const slurm::StepCall& call,
                  const StepNeeds& needs) {
    const JobId job = job_connection.view().job.id;
    const bool quiet = call.settings.has("quiet");
    std::string blockers;
    const auto on_blocked = [&](const std::string& reason) {
        blockers = printable(reason);
        if (quiet || call.settings.has("immediate")) return;
        print_error(formatted(
            "srun: Job {} step creation temporarily disabled, retrying (Requested nodes are busy)\n"
            "srun: {}; --overlap would share them\n",
            job, blockers));
    };
    // Until the step starts, a signal simply ends this command.
    const auto grant = job_connection.reserve({needs, call.made_the_job}, on_blocked,
                                              slurm::timeout_of(call.settings));
    if (!grant)
        fail(Code::wrong_state, blockers, "leave out --immediate to wait, or add --overlap");
    if (!blockers.empty() && !quiet) print_error(formatted("srun: Step created for job {}\n", job));
    return *grant;
}

steps::StepResult run_call(steps::JobConnection& job_connection, const slurm::StepCall& call,
                           bool display) {
    Strings warnings;
    const StepNeeds needs = slurm::step_needs(call, warnings);
    for (const auto& warning : warnings) print_error(formatted("srun: Warning: {}\n", warning));
    const Grant grant = await_grant(job_connection, call, needs);
    StepPlan plan = slurm::plan_step(call, needs, grant);
    plan.display = display;
    const auto job_ending = [&](Cause cause) {
        return slurm::describe_step_abort(job_connection.view(), grant.step, cause, now());
    };
    return steps::run_step(job_connection, plan,
                           {.command = "srun",
                            .tasks_ended = slurm::describe_task_exit,
                            .job_ending = job_ending,
                            .input_hint = "; with --input=0, only task 0 gets it"});
}

bool wants_terminal(const Settings& settings) {
    if (settings.has("pty") && !has_terminal())
        print_error("srun: error: Not using a pseudo-terminal, disregarding --pty option\n");
    return settings.has("pty") && has_terminal();
}

int run_in_new_job(const CommandLine& line, const Strings& arguments, BerthCluster& cluster) {
    const Script script = Script::from_words(line.operands);
    Draft draft = draft_job(Dialect::slurm, script, slurm::allocation_for(line.settings),
                            operations::current_origin());
    if (!draft.settings.has("job-name")) draft.spec.name = base_name(line.operands.front());
    draft.spec.program.login = false;

    // The job's environment has no room for the variables that srun reads, so they become options.
    Strings words;
    const Settings defaults = slurm::with_step_variables(Settings(slurm::kSrun), own_environment());
    for (const Setting& setting : defaults.all()) {
        words.push_back(formatted("--{}{}", setting.option->name,
                                  setting.option->takes_value() ? "=" + setting.value : ""));
    }
    words.insert(words.end(), arguments.begin(), arguments.end());
    make_interactive(draft, {.kind = Session::Kind::srun,
                             .words = words,
                             .terminal = wants_terminal(line.settings),
                             .display = line.settings.has("x11")});

    SessionOptions options{.timeout = slurm::timeout_of(line.settings)};
    if (!line.settings.has("quiet")) {
        options.messages.waiting = [](JobId job) {
            print_error(formatted("srun: job {} queued and waiting for resources\n", job));
        };
        options.messages.started = [](const JobView& view, bool waited) {
            if (waited)
                print_error(formatted("srun: job {} has been allocated resources\n", view.job.id));
        };
    }
    return run_session(cluster, draft, script, options);
}

// From outside the job's nodes, the job's own variables must be added.
Environment environment_in(const steps::JobConnection& job_connection, bool inside) {
    Environment environment = own_environment();
    if (!inside) {
        if (variable(environment, "SLURM_JOB_ID") != std::to_string(job_connection.view().job.id))
            environment = inherited_environment(operations::current_origin());
        environment.erase("TMPDIR");
        environment.insert(job_connection.facts().variables.begin(),
                           job_connection.facts().variables.end());
    }
    slurm::add_missing_job_variables(job_connection.facts().ticket, environment);
    return environment;
}

int run_in_job(steps::JobConnection& job_connection, const CommandLine& line, bool inside) {
    const Settings& settings = line.settings;
    Program program = program_here(line.operands);
    program.folder = resolve_path(program.folder, settings.text("chdir").value_or(""));
    program.container = container_image(settings.text("container").value_or(""), current_folder());
    for (const Setting& setting : settings.all()) {
        if (setting.option->support != Support::no_effect) continue;
        const std::string note = formatted("--{} has no effect here", setting.option->name);
        // That the program runs on the bare host is worth a line in a log too.
        const bool matters = is_among(setting.option->name, {"container-image", "image", "uenv"});
        if (matters) {
            print_error(formatted("srun: Warning: {}\n", note));
        } else {
            remark(note);
        }
    }

    const auto& session = job_connection.view().spec().session;
    try {
        const slurm::StepCall call{.settings = settings,
                                   .view = job_connection.view(),
                                   .program = program,
                                   .environment = environment_in(job_connection, inside),
                                   .terminal = wants_terminal(settings)};
        const bool display = settings.has("x11") || (session && forwards_display(*session));
        return run_call(job_connection, call, display).status.shell_code();
    } catch (const Failure& failure) {
        print_error(slurm::describe_step_refusal(job_connection.view(), failure.error()));
        print_diagnosis(failure.error(), "srun");
        return 1;
    }
}

std::optional<JobRef> named_job(const Settings& settings) {
    const auto parse = [](std::string_view text) {
        if (const auto job = JobRef::parse(text)) return *job;
        fail(Code::bad_value, in_quotes(text) + " is not a job id", "give a number such as 12");
    };
    if (auto job = settings.read("jobid", parse)) return job;
    return JobRef::parse(own_variable("SLURM_JOB_ID"));
}

}  // namespace

steps::StepResult run_srun_session(steps::JobConnection& job_connection) {
    const JobSpec& spec = job_connection.view().spec();
    const Session session = spec.session.value_or(Session{});
    const CommandLine line = parse_command_line(slurm::kSrun, session.words);
    return run_call(job_connection,
                    {.settings = line.settings,
                     .view = job_connection.view(),
                     .program = spec.program,
                     .environment = job_connection.facts().environment,
                     .made_the_job = true,
                     .terminal = session.terminal},
                    forwards_display(session));
}

int srun(const Strings& arguments) {
    prctl(PR_SET_NAME, "srun");  // also as `berth srun`; see is_helper()
    const DropIn command{slurm::kSrun, slurm::kVersionLine, slurm::refusal, true};
    return command.run(arguments, [&](CommandLine line, BerthCluster& cluster) {
        if (line.settings.text("mpi") == "list") {
            print(formatted("MPI plugin types are...\n{}\tnone\n",
                            exists(Installation().pmix_server()) ? "\tpmix\n\tpmi2\n" : ""));
            return 0;
        }
        require_operands(line, 1, arguments.size());
        if (is_among(":", {line.operands.begin(), line.operands.end() - 1})) {
            fail(Code::unsupported, "steps of several parts, joined by ':', are not supported",
                 "run one srun for each part; if the program needs the ':', put the command in a "
                 "script");
        }

        line.settings = slurm::with_step_variables(line.settings, own_environment());
        slurm::check_step_options(line.settings);

        const std::optional<JobRef> named = named_job(line.settings);
        const std::string folder = base_name(own_variable(kJobFolderVariable));
        // In a Slurm job, clearing SLURM_JOB_ID is how a script asks for a job of its own.
        if (!named || folder.starts_with(named->text() + ".")) {
            auto job_connection = surrounding_job();
            if (job_connection &&
                (named || job_connection->view().spec().dialect != Dialect::slurm))
                return run_in_job(*job_connection, line, true);
        }
        if (!named) return run_in_new_job(line, arguments, cluster);
        steps::JobConnection job_connection = enter_job(cluster, *named);
        return run_in_job(job_connection, line, false);
    });
}

}  // namespace berth::cli
