// berth drain, resume, declare-dead and remove.
#include <unistd.h>

#include <array>
#include <limits>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/connection/cluster.h"
#include "os/system.h"

namespace berth::cli {
namespace {

constexpr std::array kDrainOptions{Option{"reason", 'r', "TEXT", "what users are told"}, kJson,
                                   kHelp};

int operate(const CommandLine& line, Operation operation, std::string_view result,
            std::string text = {}) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const Strings nodes = expand_hosts(join(line.operands, ","));
    local_cluster(Home::from_environment())
        ->administer({.operation = operation, .nodes = nodes, .text = std::move(text)});
    return report_done(line, formatted("{}: {}", compress_hosts(nodes), result));
}

int drain_command(const CommandLine& line) {
    const auto reason = line.settings.text("reason");
    return operate(line, Operation::drain, "drained; running jobs go on",
                   reason.value_or("drained by " + look_up_user(geteuid()).name));
}

int resume_command(const CommandLine& line) {
    return operate(line, Operation::resume, "back in service");
}

int declare_dead_command(const CommandLine& line) {
    return operate(line, Operation::declare_dead, "its jobs are requeued or failed, as they asked");
}

int remove_command(const CommandLine& line) { return operate(line, Operation::remove, "removed"); }

}  // namespace

const Command kDrainCommand{"drain",
                            {.command = "berth drain",
                             .operands = "NODE...",
                             .summary = "Start no more jobs on some nodes.",
                             .options = kDrainOptions,
                             .examples = "berth drain 'gpu[1-3]' --reason 'new driver on Friday'"},
                            drain_command};

const Command kResumeCommand{
    "resume",
    {.command = "berth resume",
     .operands = "NODE...",
     .summary = "Put drained nodes back in service.\nTheir missing GPUs are forgotten.",
     .options = kPlainOptions,
     .examples = "berth resume gpu1"},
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
