// pbsdsh, pbs_tmrsh, blaunch and berth-rsh: programs on the nodes of the job that they are called
// in.
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "apps/berth/command.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
#include "apps/berth/steps.h"
#include "base/encoding.h"
#include "base/format.h"
#include "client/operations/lifecycle.h"
#include "dialects/common/remote.h"
#include "dialects/lsf/lsf.h"
#include "dialects/pbs/pbs.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::cli {
namespace {

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();
constexpr int kSshFailure = 255;

steps::JobConnection own_job(std::string_view command) {
    if (auto job_connection = surrounding_job()) return std::move(*job_connection);
    fail(Code::wrong_state, formatted("{} works only inside a job", command),
         "call it from a job's script, or use: berth shell JOB -- COMMAND");
}

std::size_t part_for(const steps::JobConnection& job_connection, std::string host) {
    const Ticket& ticket = job_connection.facts().ticket;
    if (const std::string own = job_connection.view().submission->owner.name + "@";
        host.starts_with(own))
        host.erase(0, own.size());
    const bool is_here = host == "localhost" || (host == host_name() && !part_named(ticket, host));
    return require_part(ticket, is_here ? own_variable("BERTH_NODE") : host);
}

int run_as_ssh(steps::JobConnection& job_connection, StepPlan plan, bool with_input,
               std::string_view command) {
    for (NodeWork& work : plan.nodes) {
        for (Task& task : work.tasks) task.takes_input = with_input;
    }
    const steps::StepResult result = steps::run_step(job_connection, plan, {std::string(command)});
    return result.broken ? kSshFailure : result.status.shell_code();
}

// Options may come after the host too.
int run_remote_shell(const CommandLine& line, BerthCluster& /*cluster*/) {
    const Grammar& grammar = line.settings.grammar();
    require_operands(line, 2, kAnyNumber);
    const CommandLine rest =
        parse_command_line(grammar, {line.operands.begin() + 1, line.operands.end()});
    require_operands(rest, 1, kAnyNumber);
    steps::JobConnection job_connection = own_job(grammar.command);
    const Environment environment = own_environment();
    const StepPlan plan =
        plan_remote({part_for(job_connection, line.operands.front())},
                    program_here(through_shell(rest.operands, environment)), environment);
    return run_as_ssh(job_connection, plan, !line.settings.has("n") && !rest.settings.has("n"),
                      grammar.command);
}

// Positions in the node file.
std::vector<int> pbsdsh_lines(const steps::JobConnection& job_connection, const Settings& settings,
                              const std::vector<std::size_t>& parts) {
    const int count = static_cast<int>(parts.size());
    if (const auto one = settings.read("n", parse_count)) return {*one % count};
    const auto only = settings.read(
        "h", [&](std::string_view host) { return part_for(job_connection, std::string(host)); });
    std::vector<int> lines;
    for (int line = 0; line < settings.read("c", parse_positive).value_or(count); ++line) {
        const auto at = static_cast<std::size_t>(line % count);
        const bool first_of_node = at == 0 || parts[at] != parts[at - 1];
        if ((first_of_node || (!only && !settings.has("u"))) &&
            only.value_or(parts[at]) == parts[at])
            lines.push_back(line % count);
    }
    return lines;
}

// `first` is how many tasks went before.
bool run_pbsdsh_tasks(steps::JobConnection& job_connection, const CommandLine& line,
                      const std::vector<int>& lines, int first) {
    const std::vector<std::size_t> all =
        part_per_task(job_connection.view().job.attempt.allocation);
    std::vector<std::size_t> parts;
    parts.reserve(lines.size());
    for (const int at : lines) parts.push_back(all.at(static_cast<std::size_t>(at)));
    Program program = program_here(line.operands);
    if (const std::string start = own_variable("PBS_JOBDIR"); !start.empty())
        program.folder = start;
    StepPlan plan = plan_remote(parts, program, own_environment());
    for (NodeWork& work : plan.nodes) {
        for (Task& task : work.tasks)
            task.variables = pbs::task_variables(lines.at(static_cast<std::size_t>(task.rank)),
                                                 first + task.rank);
    }

    const auto tasks_ended = [&](const std::string&, const IndexSet& ranks, ExitStatus status) {
        std::string text;
        for (const int rank : ranks.list())
            text += pbs::describe_task_exit(first + rank, status, line.settings.has("v"));
        return text;
    };
    return !steps::run_step(job_connection, plan, {"pbsdsh", tasks_ended}).broken;
}

// Takes the host from the operands, if that is where it is.
std::vector<std::size_t> blaunch_parts(const steps::JobConnection& job_connection,
                                       const Settings& settings, Strings& operands) {
    Strings hosts = settings.list("z", " ");
    if (const auto file = settings.text("u"))
        hosts = items(decode_text(read_file(*file), *file), " \t\n");
    if (settings.last_of({"u", "z"}) == nullptr) {
        const std::string& first = operands.front();
        const auto is_node = [&](const NodeView& view) { return view.node.name == first; };
        const bool is_host =
            operands.size() > 1 &&
            (first == "localhost" || part_named(job_connection.facts().ticket, first) ||
             std::ranges::any_of(operations::running_cluster(Home::from_environment())
                                     .value_or(ClusterView{})
                                     .nodes,
                                 is_node));
        if (!is_host) return part_per_task(job_connection.view().job.attempt.allocation);
        hosts = {first};
        operands.erase(operands.begin());
    }
    std::vector<std::size_t> parts;
    parts.reserve(hosts.size());
    for (const auto& host : hosts) parts.push_back(part_for(job_connection, host));
    return parts;
}

}  // namespace

int berth_rsh(const Strings& arguments) {
    // In a PBS job, Intel MPI calls its remote shell with pbsdsh's words: -n INDEX -- PROGRAM.
    const bool is_for_pbsdsh = arguments.size() > 3 && arguments[0] == "-n" &&
                               all_digits(arguments[1]) && arguments[2] == "--";
    if (is_for_pbsdsh) return pbsdsh(arguments);

    const auto refusal = [](std::string_view, const Error&) {
        return Refusal{.exit_code = kSshFailure};
    };
    return DropIn{remote_shell_grammar(), "", refusal}.run(arguments, run_remote_shell);
}

int pbs_tmrsh(const Strings& arguments) {
    return DropIn{pbs::tmrsh_grammar(), pbs::kVersionLine, pbs::launcher_refusal, true}.run(
        arguments, run_remote_shell);
}

int pbsdsh(const Strings& arguments) {
    const DropIn command{pbs::kPbsdsh, pbs::kVersionLine, pbs::launcher_refusal, true};
    return command.run(arguments, [](const CommandLine& line, BerthCluster&) {
        require_operands(line, 1, kAnyNumber);
        steps::JobConnection job_connection = own_job("pbsdsh");
        const std::vector<int> lines =
            pbsdsh_lines(job_connection, line.settings,
                         part_per_task(job_connection.view().job.attempt.allocation));

        // With -o, the tasks run on in the background.
        if (line.settings.has("o")) {
            const pid_t child = fork();
            if (child > 0) return 0;
        }
        if (!line.settings.has("s"))
            return run_pbsdsh_tasks(job_connection, line, lines, 0) ? 0 : 1;

        int started = 0;
        for (const int at : lines) {
            const bool ran = run_pbsdsh_tasks(job_connection, line, {at}, started);
            if (!ran) return 1;
            ++started;
        }
        return 0;
    });
}

int blaunch(const Strings& arguments) {
    const DropIn command{lsf::kBlaunch, lsf::kVersionLine, lsf::refusal};
    return command.run(arguments, [](const CommandLine& line, BerthCluster&) {
        require_operands(line, 1, kAnyNumber);
        steps::JobConnection job_connection = own_job("blaunch");
        Strings operands = line.operands;
        const std::vector<std::size_t> parts =
            blaunch_parts(job_connection, line.settings, operands);
        CommandLine rest = parse_command_line(lsf::kBlaunch, operands);
        require_operands(rest, 1, kAnyNumber);
        rest.settings.override_with(line.settings);

        const Environment environment = own_environment();
        Program program =
            program_here(rest.settings.has("no-shell") ? rest.operands
                                                       : through_shell(rest.operands, environment));
        program.login = rest.settings.has("use-login-shell");
        StepPlan plan = plan_remote(parts, program, environment);
        for (NodeWork& work : plan.nodes) {
            for (Task& task : work.tasks)
                task.variables["LSF_PM_TASKID"] = std::to_string(task.rank + 1);
        }
        return run_as_ssh(job_connection, plan, !rest.settings.has("n"), "blaunch");
    });
}

}  // namespace berth::cli
