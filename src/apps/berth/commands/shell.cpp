// berth shell.
#include <unistd.h>

#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/session.h"
#include "apps/berth/steps.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/remote_submission.h"
#include "client/operations/select_cluster.h"
#include "client/remote/cluster.h"
#include "client/views/wording.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"

namespace berth::cli {
namespace {

constexpr std::array kShellOptions{
    Option{"x11", 'X', "", "forward the X display"}, kNode, kRunSite, kSync, kEmulate, kHelp};

// The scheduler's own command takes this process's place.
[[noreturn]] void open_remote_shell(remote::ForeignCluster& cluster, const Settings& options,
                                    const Strings& words, std::optional<JobRef> job) {
    const Session session{.words = words,
                          .terminal = isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1,
                          .display = options.has("x11")};
    const std::string code = operations::prepare_remote_session(
        cluster, options, session, std::move(job), stderr_observer(Script{}));
    cluster.shell().become(code, session.terminal, session.display);
}

int open_new_shell(const CommandLine& line, const Strings& words) {
    if (const auto foreign = operations::foreign_cluster(line.settings))
        open_remote_shell(*foreign, line.settings, words, {});
    if (line.settings.has("node"))
        fail(Code::usage, "--node is for a shell in a running job",
             "name the job, or leave it out");

    const Script script = Script::from_words(words.empty() ? Strings{"shell"} : words);
    Draft draft = draft_job(Dialect::berth, script, operations::current_origin());
    native::apply_overrides(line.settings, draft);
    make_interactive(draft,
                     {.words = words, .terminal = true, .display = line.settings.has("x11")});

    const Home home = Home::from_environment();
    ensure_cluster(home, line.settings);
    const auto started = [](const JobView& view, bool) {
        remark(formatted("job {} is {}", view.job.id, views::describe_status(view)));
    };
    const auto ended = [](const JobView& view) {
        if (view.job.state <= JobState::failed) remark(formatted("job {} has ended", view.job.id));
    };
    return run_session(*local_cluster(home), draft, script, {{.started = started, .ended = ended}});
}

int open_second_shell(const CommandLine& line, const JobRef& job, const Strings& words) {
    for (const Setting& setting : line.settings.all()) {
        if (is_among(setting.option->name, {"node", "x11", "site"})) continue;
        fail(Code::usage,
             formatted("--{} is for a new job, and job {} has what it has", setting.option->name,
                       job.text()),
             "leave out one of them");
    }
    if (const auto foreign = operations::foreign_cluster(line.settings))
        open_remote_shell(*foreign, line.settings, words, job);

    steps::JobConnection job_connection = enter_job(*local_cluster(Home::from_environment()), job);
    Program program = job_connection.view().spec().program;
    program.arguments = words;
    // A command whose output is piped is better without a terminal's line ends.
    const bool terminal = has_terminal() && (words.empty() || isatty(STDOUT_FILENO) == 1);
    const int code = run_on_node(job_connection, chosen_part(job_connection, line.settings),
                                 program, terminal, line.settings.has("x11"))
                         .status.shell_code();
    if (job_connection.ending()) print_error(formatted("berth: job {} has ended\n", job.text()));
    return code;
}

int open_shell_command(const CommandLine& line) {
    const Strings& operands = line.operands;
    if (operands.empty() || line.separated) return open_new_shell(line, operands);
    const auto job = JobRef::parse(operands.front());
    if (!job) {
        fail(Code::usage, in_quotes(operands.front()) + " is not a job id",
             "to run a command: berth shell -- " + shell_command(operands));
    }

    CommandLine rest =
        parse_command_line(line.settings.grammar(), {operands.begin() + 1, operands.end()});
    rest.settings.override_with(line.settings);
    return open_second_shell(rest, *job, rest.operands);
}

}  // namespace

const Command kShellCommand{
    "shell",
    {.command = "berth shell",
     .operands = "[JOB] [-- COMMAND [ARGUMENT...]]",
     .summary = "Open a shell in a new job, or in a running one of yours.\n"
                "A new job ends with its shell. With COMMAND, that takes the shell's place.",
     .options = native::session_options(),
     .shared_options = kShellOptions,
     .operands_end_options = true,
     .examples = "berth shell --gpus 1 --time 2h\nberth shell 12\nberth shell 12 --node gpu2 -- "
                 "nvidia-smi"},
    open_shell_command};

}  // namespace berth::cli
