// berth standby and handover.

#include <algorithm>
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "base/format.h"
#include "base/text.h"
#include "client/connection/cluster.h"
#include "client/operations/berthd.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr std::array kStandbyOptions{
    Option{"listen", 0, "ADDRESS", "where to listen (default: every interface, the leader's port)"},
    Option{"name", 0, "NAME", "this host's name in the cluster (default: the host's)"}, kJson,
    kHelp};

constexpr Seconds kReadyTimeout{4};
constexpr Seconds kHandoverTimeout{60};
constexpr Millis kHandoverPoll{20};

// "head leads; head2 is ready".
std::string describe_controllers(const ClusterView& cluster) {
    Strings parts;
    for (const ControllerInfo& controller : cluster.controllers) {
        if (controller.state == ControllerState::leading) {
            parts.insert(parts.begin(), controller.name + " leads");
        } else if (controller.state == ControllerState::ready) {
            parts.push_back(controller.name + " is ready to take over");
        } else {
            parts.push_back(formatted("{} is not ready ({})", controller.name, controller.problem));
        }
    }
    return printable(join(parts, "; "));
}

int standby_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Home home = Home::from_environment();
    const bool has_changed = reports_change(
        operations::call_daemon(home, "standby", line.settings, {"listen", "name"}, line.operands));
    return report_outcome(line, describe_controllers(local_cluster(home)->describe()), has_changed);
}

// `name` may be empty, for any standby. Null if none is ready.
const ControllerInfo* find_successor(const ClusterView& cluster, const std::string& name) {
    const auto found = std::ranges::find_if(cluster.controllers, [&](const ControllerInfo& one) {
        return name.empty() ? one.state == ControllerState::ready
                            : one.name == name && one.state != ControllerState::not_ready;
    });
    return found == cluster.controllers.end() ? nullptr : &*found;
}

// A standby that has just started, or has just stepped down, is ready in a second or two.
ClusterView wait_for_successor(BerthCluster& cluster, const std::string& name) {
    for (const Deadline deadline(kReadyTimeout);; pause_for(kHandoverPoll)) {
        ClusterView view = cluster.describe();
        if (view.controllers.size() < 2)
            fail(Code::unsupported, "this cluster has no standby",
                 "see administrators/standby.md in the manual");
        const bool is_unknown = !name.empty() && find_named(view.controllers, name) == nullptr;
        if (find_successor(view, name) != nullptr || is_unknown || deadline.passed()) return view;
    }
}

int handover_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const auto cluster = local_cluster(Home::from_environment());
    std::string successor = line.operands.empty() ? "" : line.operands[0];
    const ClusterView before = wait_for_successor(*cluster, successor);
    // The request always names the successor, so that it does no harm if it is sent twice.
    if (const ControllerInfo* ready = find_successor(before, successor)) successor = ready->name;
    if (successor.empty()) {
        fail(Code::wrong_state, "no standby is ready: " + describe_controllers(before),
             "run 'berth doctor' on the standby's host");
    }

    cluster->administer({.operation = Operation::hand_over, .nodes = {successor}});
    if (before.host == successor) return report_outcome(line, successor + " leads", false);

    for (const Deadline deadline(kHandoverTimeout); !deadline.passed(); pause_for(kHandoverPoll)) {
        const ClusterView after = cluster->describe();
        if (after.host == successor) return report_outcome(line, successor + " leads", true);
        if (after.epoch != before.epoch) break;
    }
    fail(Code::system,
         formatted("{} has not taken over, and {} leads", successor, cluster->describe().host),
         formatted("run 'berth doctor' on {}", successor));
}

}  // namespace

const Command kStandbyCommand{
    "standby",
    {.command = "berth standby",
     .operands = "FOLDER",
     .summary = "Make this host a standby controller.\nFOLDER is where 'berth init --shared' put "
                "the cluster's state.",
     .options = kStandbyOptions,
     .examples = "berth standby /cluster/berth"},
    standby_command};

const Command kHandoverCommand{
    "handover",
    {.command = "berth handover",
     .operands = "[HOST]",
     .summary =
         "Have a standby controller take over.\nWithout HOST, it is the first that is ready.",
     .options = kPlainOptions,
     .examples = "berth handover\nberth handover head2"},
    handover_command};

}  // namespace berth::cli
