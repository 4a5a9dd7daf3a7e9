// srun. Inside a job it runs a step; outside, it first queues a job of the step's size.
#include <sys/prctl.h>

#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/srun_step.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/session.h"
#include "apps/berth/steps.h"
#include "apps/berth/submission.h"
#include "base/encoding.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "client/operations/drafting.h"
#include "client/operations/submit.h"
#include "dialects/common/exports.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::cli {
namespace {

Refusal srun_refusal(std::string_view command, const Error& error) {
    Refusal refusal = slurm::refusal(command, error);
    // Slurm's wording for these names an option or a batch script, and this mistake has neither.
    if (error.subject.empty() && (error.code == Code::bad_value || error.code == Code::bad_quoting))
        refusal = {};
    refusal.exit_code = failure_code_for(error, refusal.exit_code);
    return refusal;
}

// Inside a step, SLURM_UMASK is only that step's own.
unsigned step_umask(unsigned own) {
    const std::string text = own_variable("SLURM_UMASK");
    const bool is_octal = !text.empty() && text.size() <= 4 &&
                          text.find_first_not_of("01234567") == std::string::npos;
    if (!is_octal || !own_variable("SLURM_STEP_ID").empty()) return own;
    return static_cast<unsigned>(std::stoul(text, nullptr, 8));
}

bool wants_terminal(const Settings& settings) {
    if (settings.has("pty") && !has_terminal())
        print_error("srun: error: Not using a pseudo-terminal, disregarding --pty option\n");
    return settings.has("pty") && has_terminal();
}

// A list of nodes may be in a file, which --nodelist or SLURM_HOSTFILE names.
void read_host_file(Settings& settings) {
    const std::string listed = settings.text("nodelist").value_or("");
    std::string file = listed.empty() ? own_variable("SLURM_HOSTFILE") : "";
    if (contains(listed, "/")) file = listed;
    if (file.empty()) return;

    const Strings hosts = slurm::hosts_in_file(file, operations::current_origin());
    Settings others(slurm::kSrun);
    for (const Setting& setting : settings.all()) {
        if (setting.option->name != "nodelist") others.add(setting);
    }
    others.add("nodelist", join(hosts, ","));
    if (listed.empty() && !others.has("distribution")) others.add("distribution", "arbitrary");
    settings = std::move(others);
}

// The options that the job needs beyond srun's own, since a file has set the number of tasks.
void size_by_files(CommandLine& line) {
    Settings& settings = line.settings;
    std::int64_t tasks =
        slurm::tasks_named_in(read_task_commands(settings, line.operands, current_folder()));
    if (slurm::is_arbitrary(settings))
        tasks = std::ssize(settings.read("nodelist", expand_hosts).value_or(Strings{}));

    const int nodes =
        settings.read("nodes", slurm::parse_node_range).value_or(slurm::NodeRange{}).least;
    if (tasks > nodes && settings.last_of({"ntasks", "ntasks-per-node"}) == nullptr)
        settings.add("ntasks", std::to_string(tasks));
}

// The job's environment has no room for the variables that srun reads, so the job keeps every
// setting as an option.
Strings words_to_keep(const CommandLine& line) {
    Strings words;
    for (const Setting& setting : line.settings.all()) {
        const bool has_value = setting.option->needs_value() ||
                               (setting.option->takes_value() && !setting.value.empty());
        words.push_back(
            formatted("--{}{}", setting.option->name, has_value ? "=" + setting.value : ""));
    }
    words.insert(words.end(), line.operands.begin(), line.operands.end());
    return words;
}

int try_new_job(BerthCluster& cluster, const Draft& draft, const Script& script) {
    const Receipt receipt = operations::try_out(cluster, draft, script, stderr_observer(script));
    const std::string reply = slurm::trial_reply(receipt, draft.spec, now());
    print_error(formatted("srun:{}", cut(reply, ':').after));
    return 0;
}

int run_in_new_job(CommandLine line, BerthCluster& cluster) {
    if (line.settings.has("async"))
        fail(Code::usage, "--async is only for a step in a running job", "queue a job with sbatch");
    // Inside another job, those variables describe that job.
    if (own_variable("BERTH_JOB_ID").empty())
        line.settings = slurm::with_size_variables(line.settings, own_environment(), std::nullopt);
    size_by_files(line);

    const Script script = Script::from_words(line.operands);
    Draft draft = draft_job(Dialect::slurm, script, slurm::allocation_for(line.settings),
                            operations::current_origin());
    if (!draft.settings.has("job-name")) draft.spec.name = base_name(line.operands.front());
    draft.spec.program.login = false;
    draft.spec.program.umask = step_umask(draft.spec.program.umask);

    make_interactive(draft, {.kind = Session::Kind::srun,
                             .words = words_to_keep(line),
                             .terminal = wants_terminal(line.settings),
                             .display = line.settings.has("x11")});
    if (line.settings.has("test-only")) return try_new_job(cluster, draft, script);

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

void check_support(const Settings& settings, const slurm::Container& container) {
    for (const Setting& setting : settings.all()) {
        const Option& option = *setting.option;
        if (option.support == Support::no_effect)
            remark(formatted("--{} has no effect here", option.name));
        if (option.support == Support::unavailable) {
            settings.refuse(setting, Code::unsupported,
                            formatted("--{} is not supported", option.name),
                            std::string(option.help));
        }
    }
    if (container.image.empty() && settings.has("container-name")) {
        fail(Code::unsupported, "--container-name without an image is not supported",
             "add --container-image, since no container is kept");
    }
}

int run_in_job(steps::JobConnection& job_connection, const CommandLine& line, bool inside) {
    Environment environment = environment_in(job_connection, inside);
    Environment of_job = job_connection.facts().variables;
    slurm::add_missing_job_variables(job_connection.facts().ticket, of_job);
    const Settings settings = slurm::with_size_variables(line.settings, environment, of_job);
    if (settings.has("test-only"))
        fail(Code::usage, "--test-only tells when a job would start, and this job has started",
             "leave it out, and add --immediate");

    Program program = program_here(line.operands);
    program.umask = step_umask(program.umask);
    program.folder = resolve_path(program.folder, settings.text("chdir").value_or(""));
    const slurm::Container container = slurm::read_container(settings, current_folder());
    program.container = container.image;
    for (const auto& [name, value] : container.variables) environment[name] = value;
    check_support(settings, container);
    slurm::limit_propagation(settings, program);

    const auto& session = job_connection.view().spec().session;
    try {
        const slurm::StepCall call{.settings = settings,
                                   .view = job_connection.view(),
                                   .program = program,
                                   .environment = environment,
                                   .terminal = wants_terminal(settings)};
        const bool display = settings.has("x11") || (session && forwards_display(*session));
        return run_srun_step(job_connection, call, current_folder(), display).status.shell_code();
    } catch (const Failure& failure) {
        print_error(slurm::describe_step_refusal(job_connection.view(), failure.error()));
        print_diagnosis(failure.error(), "srun");
        return failure_code_for(failure.error(), 1);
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
    return run_srun_step(job_connection,
                         {.settings = line.settings,
                          .view = job_connection.view(),
                          .program = spec.program,
                          .environment = job_connection.facts().environment,
                          .made_the_job = true,
                          .terminal = session.terminal},
                         spec.submit_folder, forwards_display(session));
}

int srun(const Strings& arguments) {
    prctl(PR_SET_NAME, "srun");  // also as `berth srun`; see is_helper()
    const DropIn command{slurm::kSrun, slurm::kVersionLine, srun_refusal, true};
    return command.run(arguments, [&](CommandLine line, BerthCluster& cluster) {
        if (line.settings.text("mpi") == "list") {
            print(formatted("MPI plugin types are...\n{}\tpmi2\n\tnone\n",
                            exists(Installation().pmix_server()) ? "\tpmix\n" : ""));
            return 0;
        }
        require_operands(line, 1, arguments.size());
        if (is_among(":", {line.operands.begin(), line.operands.end() - 1})) {
            fail(Code::unsupported, "steps of several parts, joined by ':', are not supported",
                 "run one srun for each part; if the program needs the ':', put the command in a "
                 "script");
        }

        line.settings = slurm::with_step_variables(line.settings, own_environment());
        if (line.settings.has("nodefile"))
            slurm::read_node_file(line.settings, operations::current_origin());
        read_host_file(line.settings);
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
        if (!named) return run_in_new_job(std::move(line), cluster);
        steps::JobConnection job_connection = enter_job(cluster, *named);
        return run_in_job(job_connection, line, false);
    });
}

}  // namespace berth::cli
