// berth reboot.
#include <limits>

#include "apps/berth/commands/catalogue.h"
#include "base/format.h"
#include "base/host_list.h"
#include "client/connection/cluster.h"

namespace berth::cli {
namespace {

constexpr std::array kRebootOptions{
    Option{"all", 0, "", "every compute node that is in contact"},
    Option{"reason", 'r', "TEXT", "what users are told"},
    Option{"stay-drained", 0, "", "keep the nodes out of service afterwards"},
    Option{"cancel", 0, "", "call off the reboots that have not begun"},
    kJson,
    kHelp};

int reboot_command(const CommandLine& line) {
    const Settings& settings = line.settings;
    const bool is_for_all = settings.has("all");
    require_operands(line, is_for_all ? 0 : 1,
                     is_for_all ? 0 : std::numeric_limits<std::size_t>::max());
    const Strings nodes = is_for_all ? Strings{} : expand_hosts(join(line.operands, ","));
    // An empty variable in `berth reboot "$NODES"` must not mean every node.
    if (nodes.empty() && !is_for_all)
        fail(Code::usage, "no node is named", "name some, or add --all");

    const bool cancels = settings.has("cancel");
    local_cluster(Home::from_environment())
        ->administer({.operation = cancels ? Operation::cancel_reboot : Operation::reboot,
                      .nodes = nodes,
                      .reboot = {.reason = settings.text("reason").value_or(""),
                                 .stays_drained = settings.has("stay-drained")}});
    return report_done(
        line, formatted("{}: {}", is_for_all ? "every compute node" : compress_hosts(nodes),
                        cancels ? "not to be rebooted"
                                : "to be rebooted once idle; running jobs go on, and none start"));
}

}  // namespace

const Command kRebootCommand{
    "reboot",
    {.command = "berth reboot",
     .operands = "NODE...",
     .summary = "Reboot nodes as each falls idle, and return them to service.",
     .options = kRebootOptions,
     .examples = "berth reboot 'gpu[1-8]' --reason 'new driver'\nberth reboot --cancel --all"},
    reboot_command};

}  // namespace berth::cli
