// berth init, invite and join.
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/berthd.h"
#include "client/views/json.h"
#include "client/views/node_table.h"
#include "os/environment.h"
#include "os/system.h"
#include "protocol/messages/changes.h"

namespace berth::cli {
namespace {

constexpr std::array kInitOptions{
    Option{"listen", 0, "ADDRESS", "where to listen (default: every interface, port 7464)"},
    Option{"login", 0, "", "run no jobs on this host; a site file says that itself"},
    Option{"shared", 0, "FOLDER",
           "move the state to this new folder on shared storage, for standbys"},
    kSite,
    kJson,
    kHelp};
constexpr std::array kInviteOptions{
    Option{"login", 0, "", "for one login node, and not for compute nodes"},
    Option{"replace", 0, "NODE",
           "for a reinstalled host, which takes over that node and its drain"},
    Option{"for", 0, "DURATION", "how long the token lasts (default: 15m)"}, kJson, kHelp};
constexpr std::array kJoinOptions{
    Option{"name", 0, "NAME", "the node's name (default: the host's)"}, kJson, kHelp};

constexpr std::chrono::minutes kTokenLifetime{15};
constexpr const char* kTokenVariable = "BERTH_JOIN_TOKEN";

std::string join_line(const Home& home, const AdminRequest& invitation) {
    const std::string line = "berth join " + local_cluster(home)->administer(invitation).text;
    return invitation.nodes.empty() ? line : line + " --name " + shell_quoted(invitation.nodes[0]);
}

int init_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    const bool has_changed = reports_change(operations::call_daemon(
        home, "init", line.settings, {"site", "listen", "login", "shared"}));
    const std::string command =
        join_line(home, {.operation = Operation::invite_compute, .lifetime = kTokenLifetime});
    if (line.settings.has("json")) {
        print(json::with_changed(json::variables({{"join", command}}), has_changed));
        return 0;
    }
    print(formatted(
        "The controller is up{}. Within {}, run this as {} on each compute node:\n\n    {}\n\n"
        "'berth invite' prints a new line, and 'berth invite --login' one for a login node.\n",
        change_remark(has_changed), format_duration(kTokenLifetime), look_up_user(geteuid()).name,
        command));
    if (const auto shared = line.settings.text("shared")) {
        print(
            formatted("To add a standby, run this on another host that has the folder:\n\n"
                      "    berth standby {}\n",
                      shell_quoted(resolve_path(current_folder(), trim_end(*shared, "/")))));
    }
    return 0;
}

int invite_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    AdminRequest invitation{
        .operation =
            line.settings.has("login") ? Operation::invite_login : Operation::invite_compute,
        .lifetime = line.settings.read("for", parse_duration).value_or(kTokenLifetime)};
    if (const auto node = line.settings.text("replace")) {
        invitation.operation = Operation::invite_replacement;
        invitation.nodes = {*node};
    }

    const std::string command = join_line(Home::from_environment(), invitation);
    print(line.settings.has("json") ? json::variables({{"join", command}}) : command + "\n");
    return 0;
}

int join_command(const CommandLine& line) {
    require_operands(line, own_variable(kTokenVariable).empty() ? 2 : 1, 2);
    // Other users can read a process's arguments, but not its environment.
    if (line.operands.size() == 2) setenv(kTokenVariable, line.operands[1].c_str(), 1);
    const Home home = Home::from_environment();
    const bool has_changed = reports_change(
        operations::call_daemon(home, "join", line.settings, {"name"}, {line.operands[0]}));
    const std::string name = line.settings.text("name").value_or(host_name());
    ClusterView cluster = local_cluster(home)->describe();
    std::erase_if(cluster.nodes, [&](const NodeView& view) { return view.node.name != name; });
    const bool is_login = cluster.nodes.at(0).node.role == Role::login;
    return report_outcome(line,
                          formatted("{} has joined {}: {}", name, cluster.name,
                                    is_login ? "a login node" : views::hardware_summary(cluster)),
                          has_changed);
}

}  // namespace

const Command kInitCommand{
    "init",
    {.command = "berth init",
     .summary = "Start a controller that other hosts can join.",
     .options = kInitOptions,
     .examples =
         "berth init\nberth init --login --listen 10.1.0.1\nberth init --shared /cluster/berth"},
    init_command};

const Command kInviteCommand{
    "invite",
    {.command = "berth invite",
     .summary = "Print a command that joins a host to the cluster.",
     .options = kInviteOptions,
     .examples = "berth invite\nberth invite --login --for 1h\nberth invite --replace gpu3"},
    invite_command};

const Command kJoinCommand{
    "join",
    {.command = "berth join",
     .operands = "ADDRESS TOKEN",
     .summary = "Join this host to a cluster.\nThe token may be in $BERTH_JOIN_TOKEN instead, "
                "where other users cannot see it.",
     .options = kJoinOptions,
     .examples = "berth join head:7464 TOKEN"},
    join_command};

}  // namespace berth::cli
