// salloc. With a command it runs that here, as Slurm does. Without one it opens a shell on the
// job's first node, as Slurm does with use_interactive_step.
#include <sys/wait.h>
#include <unistd.h>

#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/slurm_command.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/session.h"
#include "base/format.h"
#include "base/signal_names.h"
#include "client/operations/drafting.h"
#include "dialects/common/exports.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/step.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

namespace berth::cli {
namespace {

pid_t start_here(const steps::JobConnection& job_connection, const Strings& words) {
    Environment environment = inherited_environment(operations::current_origin());
    for (const auto& [name, value] : slurm::allocation_variables(job_connection.facts()))
        environment[name] = value;
    const std::string& folder = job_connection.view().spec().program.folder;
    const bool ignores_hang_up = is_ignored(SIGHUP);
    const pid_t child = fork();
    if (child < 0) fail_errno("start", words.front());
    if (child > 0) return child;

    reset_signals();
    if (ignores_hang_up) ignore_signal(SIGHUP);
    const bool entered = chdir(folder.c_str()) == 0;
    const int reason = entered ? execute(words.front(), words, environment) : errno;
    print_error(
        formatted("salloc: error: cannot {}: {}\n",
                  entered ? "run " + in_quotes(words.front()) : "start in " + in_quotes(folder),
                  errno_text(reason)));
    _exit(1);
}

// The terminal gives the command its own Ctrl-C.
steps::StepResult run_here(steps::JobConnection& job_connection, const Strings& words,
                           std::optional<int> kill_signal) {
    const Fd signals = steps::catch_step_signals();
    const pid_t child = start_here(job_connection, words);
    for (steps::Poller poller;; poller.wait()) {
        while (const int number = next_signal(signals)) {
            if (number == SIGHUP) return {.status = {.signal = number}, .left_running = true};
            if (number == SIGTERM || number == SIGUSR1 || number == SIGUSR2) kill(child, number);
        }
        while (const auto news = job_connection.next_news()) {
            if (!std::holds_alternative<steps::JobEnding>(*news)) continue;
            print_error(formatted("salloc: Job allocation {} has been revoked.\n",
                                  job_connection.view().job.id));
            if (kill_signal) kill(child, *kill_signal);
        }
        if (int status = 0; waitpid(child, &status, WNOHANG) == child) {
            return {
                .status = ExitStatus::from_wait(status),
                .left_running = job_connection.status() == steps::JobConnection::Status::displaced};
        }
        job_connection.watch(poller);
        poller.when_readable(signals.get(), [] {});
    }
}

SessionMessages salloc_messages() {
    const auto say = [](std::string_view text) { print_error(formatted("salloc: {}\n", text)); };
    return {
        .waiting =
            [=](JobId job) {
                say(formatted("Pending job allocation {}", job));
                say(formatted("job {} queued and waiting for resources", job));
            },
        .started =
            [=](const JobView& view, bool waited) {
                if (waited) say(formatted("job {} has been allocated resources", view.job.id));
                say(formatted("Granted job allocation {}", view.job.id));
            },
        .ended =
            [=](const JobView& view) {
                say(formatted("Relinquishing job allocation {}", view.job.id));
            },
    };
}

}  // namespace

int salloc(const Strings& arguments) {
    const DropIn command = slurm_submitter(slurm::kSalloc);
    return command.run(arguments, [](const CommandLine& line, BerthCluster& cluster) {
        const Settings settings = slurm::with_input_variables(line.settings, own_environment());
        const bool unheld = settings.has("no-shell");
        if (unheld) require_operands(line, 0, 0);
        const Script script = Script::from_words(line.operands);
        Draft draft = draft_job(Dialect::slurm, script, slurm::allocation_for(settings),
                                operations::current_origin());
        if (!draft.settings.has("job-name")) draft.spec.name = unheld ? "no-shell" : "interactive";
        make_interactive(draft, {.kind = unheld ? Session::Kind::unheld : Session::Kind::command,
                                 .terminal = true,
                                 .display = settings.has("x11")});

        SessionOptions options{settings.has("quiet") ? SessionMessages{} : salloc_messages(),
                               slurm::timeout_of(settings)};
        const auto kill_signal = settings.read("kill-command", [](std::string_view text) {
            return text.empty() ? SIGTERM : parse_signal(text);
        });
        if (!line.operands.empty())
            options.work = [&](steps::JobConnection& job_connection) {
                return run_here(job_connection, line.operands, kill_signal);
            };
        return run_session(cluster, draft, script, options);
    });
}

}  // namespace berth::cli
