// berth shell, attach and forward.
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "apps/berth/commands.h"
#include "apps/berth/console.h"
#include "apps/berth/foreign/commands.h"
#include "client/operations/select_cluster.h"
#include "apps/berth/session.h"
#include "apps/berth/steps.h"
#include "apps/berth/submission.h"
#include "client/views/wording.h"
#include "base/format.h"
#include "client/remote/cluster.h"
#include "dialects/common/remote.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/native/native.h"
#include "protocol/wire/tcp.h"
#include "steps/client/port_forward.h"

namespace berth {
namespace {

std::size_t chosen_part(const steps::JobConnection& job_connection, const Settings& settings) {
    const auto node = settings.text("node");
    return node ? require_part(job_connection.facts().ticket, *node) : 0;
}

int open_new_shell(const CommandLine& line, const Strings& words) {
    if (const auto foreign = foreign_cluster(line.settings))
        open_shell_abroad(*foreign, line.settings, words, {});
    if (line.settings.has("node"))
        fail(Code::usage, "--node is for a shell in a running job",
             "name the job, or leave it out");
    const Script script = Script::from_words(words.empty() ? Strings{"shell"} : words);
    Draft draft = draft_job(Dialect::berth, script, current_origin());
    native::apply_overrides(line.settings, draft);
    make_interactive(draft,
                     {.words = words, .terminal = true, .display = line.settings.has("x11")});
    const Home home = Home::from_environment();
    ensure_cluster(home, line.settings);
    const auto started = [](const JobView& view, bool) {
        remark(formatted("job {} is {}", view.job.id, describe_status(view)));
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
    if (const auto foreign = foreign_cluster(line.settings))
        open_shell_abroad(*foreign, line.settings, words, job);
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

JobView session_to_attach(Cluster& cluster, const Strings& operands) {
    JobFilter filter;
    if (operands.empty()) filter.users = {own_user_name()};
    if (!operands.empty()) filter.jobs = {parse_job(operands.front())};
    std::vector<JobView> jobs = cluster.list(filter).jobs;
    if (operands.empty()) {
        std::erase_if(jobs, [](const JobView& view) { return !view.spec().needs_client(); });
        if (jobs.empty())
            fail(Code::no_such_job, "you have no interactive job", "start one with: berth shell");
        Strings ids;
        for (const JobView& view : jobs)
            ids.push_back(formatted("{} ({})", view.job.id, view.spec().name));
        if (ids.size() > 1)
            fail(Code::usage, "you have several interactive jobs",
                 "name one of: " + join(ids, ", "));
    }
    if (jobs.empty()) fail(no_such_job(filter.jobs.front()));
    const JobView& view = jobs.front();
    const JobId id = view.job.submission;
    if (view.submission->owner.uid != geteuid())
        fail(Code::denied, formatted("job {} belongs to {}", id, view.submission->owner.name),
             "only they can enter it");
    if (!view.spec().needs_client()) {
        fail(Code::wrong_state, formatted("job {} has no session to resume", id),
             formatted("follow it with 'berth logs -f {0}', or look inside with 'berth shell {0}'",
                       id));
    }
    if (view.job.finished())
        fail(Code::job_finished, formatted("job {} {}", id, describe_ending(view)),
             "start another with: berth shell");
    return view;
}

int parse_port(std::string_view text) {
    constexpr std::int64_t kHighestPort = 65535;
    return static_cast<int>(parse_number(text, 1, kHighestPort));
}

}  // namespace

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

int attach_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const auto cluster = local_cluster(Home::from_environment());
    const JobView view = session_to_attach(*cluster, line.operands);
    if (view.spec().session.value_or(Session{}).terminal && !has_terminal())
        fail(Code::usage, formatted("job {} needs a terminal", view.job.id),
             "over ssh, use 'ssh -t'");
    const auto started = [](const JobView& open, bool) {
        remark(formatted("attached to job {}, {}", open.job.id, describe_status(open)));
    };
    return hold_session(*cluster, view.job.id, {.messages = {.started = started}, .resumes = true});
}

int forward_command(const CommandLine& line) {
    require_operands(line, 2, 2);
    const JobRef job = parse_job(line.operands[0]);
    const int port = parse_port(line.operands[1]);
    const auto wanted = line.settings.read("local", parse_port);
    steps::JobConnection job_connection = enter_job(*local_cluster(Home::from_environment()), job);
    const std::size_t part = chosen_part(job_connection, line.settings);

    // On the job's own host, the same number is the server's, or soon will be.
    const bool is_here = job_connection.is_local(part);
    if (is_here && wanted == port)
        fail(Code::conflict, "the job is on this host, so that port is its own",
             "leave out --local");
    Fd listener = try_listen_on({kLoopback, wanted.value_or(is_here ? 0 : port)});
    if (!listener && wanted)
        fail(Code::system, formatted("cannot listen on port {}: {}", *wanted, errno_text(errno)),
             "choose another, or leave out --local");
    if (!listener) listener = listen_on({kLoopback, 0});
    print(formatted("http://{}/\n", own_address(listener).text()));
    remark(formatted("that leads to port {} of {}, until the job ends or you press Ctrl-C", port,
                     job_connection.view().job.attempt.allocation.at(part).node));
    steps::forward_port(job_connection, part, port, listener,
                        [](const Error& error) { print_diagnosis(error, "berth"); });
    if (!job_connection.ending())
        fail(Code::unreachable, "the connection to the job was lost",
             "see: berth show " + job.text());
    remark(formatted("job {} has ended", job.text()));
    return 0;
}

}  // namespace berth
