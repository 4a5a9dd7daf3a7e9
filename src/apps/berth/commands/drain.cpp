// berth drain, stop, resume, declare-dead, rename and remove.
#include <unistd.h>

#include <array>
#include <limits>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/connection/cluster.h"
#include "client/views/findings.h"
#include "os/system.h"

namespace berth::cli {
namespace {

constexpr Option kReason{"reason", 'r', "TEXT", "what users are told"};
constexpr Option kOfQueues{"queue", 'q', "", "the names are queues, and not nodes"};
constexpr std::array kDrainOptions{kReason, kOfQueues, kJson, kHelp};
constexpr std::array kStopOptions{kReason, Option{"drain", 0, "", "also take no new jobs"}, kJson,
                                  kHelp};
constexpr std::array kResumeOptions{kOfQueues, kJson, kHelp};

int operate(const CommandLine& line, Operation operation, std::string_view result,
            std::string text = {}) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const Strings nodes = expand_hosts(join(line.operands, ","));
    local_cluster(Home::from_environment())
        ->administer({.operation = operation, .nodes = nodes, .text = std::move(text)});
    return report_done(line, formatted("{}: {}", compress_hosts(nodes), result));
}

int set_queue_state(const CommandLine& line, QueueState state, std::string_view result) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const Strings queues = items(join(line.operands, ","));
    const bool has_reason = state != QueueState::up && line.settings.has("reason");
    local_cluster(Home::from_environment())
        ->administer({.operation = Operation::set_queue_state,
                      .text = has_reason ? line.settings.text("reason").value_or("") : "",
                      .queues = queues,
                      .queue_state = state});
    return report_done(line, formatted("queue {}: {}", join(queues, ","), result));
}

int stop_command(const CommandLine& line) {
    if (line.settings.has("drain"))
        return set_queue_state(line, QueueState::inactive, "starts no jobs, and takes no new ones");
    return set_queue_state(line, QueueState::down, "starts no jobs; new ones wait");
}

int drain_command(const CommandLine& line) {
    if (line.settings.has("queue"))
        return set_queue_state(line, QueueState::drain,
                               "takes no new jobs; those that wait will run");
    const auto reason = line.settings.text("reason");
    return operate(line, Operation::drain, "drained; running jobs go on",
                   reason.value_or("drained by " + look_up_user(geteuid()).name));
}

int resume_command(const CommandLine& line) {
    if (line.settings.has("queue")) return set_queue_state(line, QueueState::up, "back in service");
    return operate(line, Operation::resume, "back in service");
}

int declare_dead_command(const CommandLine& line) {
    return operate(line, Operation::declare_dead, "its jobs are requeued or failed, as they asked");
}

int remove_command(const CommandLine& line) { return operate(line, Operation::remove, "removed"); }

int rename_command(const CommandLine& line) {
    require_operands(line, 2, 2);
    const Done done = local_cluster(Home::from_environment())
                          ->administer({.operation = Operation::rename, .nodes = line.operands});
    print_error(views::render_findings(done.findings, {}, Palette::for_stream(STDERR_FILENO)));
    return report_done(line, formatted("{}: renamed to {}", line.operands[0], line.operands[1]));
}

}  // namespace

const Command kRenameCommand{
    "rename",
    {.command = "berth rename",
     .operands = "NODE NAME",
     .summary = "Give a node that has no jobs another name.\nIt keeps its role and its drain.",
     .options = kPlainOptions,
     .examples = "berth rename gpu3 h100-1"},
    rename_command};

const Command kDrainCommand{
    "drain",
    {.command = "berth drain",
     .operands = "NODE...",
     .summary = "Start no more jobs on some nodes, or let no more into some queues.",
     .options = kDrainOptions,
     .examples = "berth drain 'gpu[1-3]' --reason 'new driver on Friday'\nberth drain --queue old"},
    drain_command};

const Command kStopCommand{
    "stop",
    {.command = "berth stop",
     .operands = "QUEUE...",
     .summary =
         "Start no more of some queues' jobs.\nRunning jobs go on. To end a job, use: berth cancel",
     .options = kStopOptions,
     .examples = "berth stop main --reason 'the file server is being replaced'"},
    stop_command};

const Command kResumeCommand{
    "resume",
    {.command = "berth resume",
     .operands = "NODE...",
     .summary = "Put nodes or queues back in service.\nThe nodes' missing GPUs are forgotten.",
     .options = kResumeOptions,
     .examples = "berth resume gpu1\nberth resume --queue main"},
    resume_command};

const Command kDeclareDeadCommand{
    "declare-dead",
    {.command = "berth declare-dead",
     .operands = "NODE...",
     .summary = "Give up the jobs of a node that is out of contact.\nBe sure that it is off: they "
                "may now be started elsewhere.",
     .options = kPlainOptions,
     .examples = "berth declare-dead gpu3"},
    declare_dead_command};

const Command kRemoveCommand{"remove",
                             {.command = "berth remove",
                              .operands = "NODE...",
                              .summary = "Take nodes out of the cluster for good.",
                              .options = kPlainOptions,
                              .examples = "berth remove gpu3"},
                             remove_command};

}  // namespace berth::cli
