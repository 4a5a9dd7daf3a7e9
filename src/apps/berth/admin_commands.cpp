// The administrator's commands: setting a cluster up, and keeping it running.
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "apps/berth/commands.h"
#include "apps/berth/console.h"
#include "client/operations/berthd.h"
#include "client/views/json.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {
namespace {

constexpr std::chrono::minutes kTokenLifetime{15};
constexpr const char* kTokenVariable = "BERTH_JOIN_TOKEN";

int report_done(const CommandLine& line, const std::string& message) {
    print(line.settings.has("json") ? json::variables({{"done", message}})
                                    : printable(message) + "\n");
    return 0;
}

int operate(const CommandLine& line, Operation operation, std::string_view result,
            std::string text = {}) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const Strings nodes = expand_hosts(join(line.operands, ","));
    local_cluster(Home::from_environment())->administer({operation, nodes, std::move(text)});
    return report_done(line, formatted("{}: {}", compress_hosts(nodes), result));
}

std::string join_line(const Home& home, Operation kind, Seconds lifetime) {
    return "berth join " +
           local_cluster(home)->administer({.operation = kind, .lifetime = lifetime}).text;
}

}  // namespace

int init_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    call_daemon(home, "init", line.settings, {"site", "listen", "login"});
    const std::string command = join_line(home, Operation::invite_compute, kTokenLifetime);
    if (line.settings.has("json")) {
        print(json::variables({{"join", command}}));
        return 0;
    }
    print(formatted(
        "The controller is up. Within {}, run this as {} on each compute node:\n\n    {}\n\n"
        "'berth invite' prints a new line, and 'berth invite --login' one for a login node.\n",
        format_duration(kTokenLifetime), look_up_user(geteuid()).name, command));
    return 0;
}

int invite_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const std::string command =
        join_line(Home::from_environment(),
                  line.settings.has("login") ? Operation::invite_login : Operation::invite_compute,
                  line.settings.read("for", parse_duration).value_or(kTokenLifetime));
    print(line.settings.has("json") ? json::variables({{"join", command}}) : command + "\n");
    return 0;
}

int join_command(const CommandLine& line) {
    require_operands(line, own_variable(kTokenVariable).empty() ? 2 : 1, 2);
    // Other users can read a process's arguments, but not its environment.
    if (line.operands.size() == 2) setenv(kTokenVariable, line.operands[1].c_str(), 1);
    const Home home = Home::from_environment();
    call_daemon(home, "join", line.settings, {"name"}, {line.operands[0]});
    const std::string name = line.settings.text("name").value_or(host_name());
    ClusterView cluster = local_cluster(home)->describe();
    std::erase_if(cluster.nodes, [&](const NodeView& view) { return view.node.name != name; });
    const bool is_login = cluster.nodes.at(0).node.role == Role::login;
    return report_done(line, formatted("{} has joined {}: {}", name, cluster.name,
                                       is_login ? "a login node" : hardware_summary(cluster)));
}

int reload_command(const CommandLine& line) {
    require_operands(line, 0, 1);
    const Home home = Home::from_environment();
    const std::string file = line.operands.empty()
                                 ? try_read_file(home.site_source()).value_or("")
                                 : resolve_path(current_folder(), line.operands[0]);
    if (file.empty()) {
        fail(Code::usage, "there is no record here, that you may read, of where the site file is",
             "name it: berth reload FILE");
    }
    const Done done = local_cluster(home)->administer(
        {.operation = Operation::reload, .text = read_file(file), .file = file});
    print_error(render_findings(done.findings, file, {}));
    return report_done(line, "the cluster now goes by " + file);
}

int drain_command(const CommandLine& line) {
    const auto reason = line.settings.text("reason");
    return operate(line, Operation::drain, "drained; running jobs go on",
                   reason.value_or("drained by " + look_up_user(geteuid()).name));
}

int resume_command(const CommandLine& line) {
    return operate(line, Operation::resume, "back in service");
}
int remove_command(const CommandLine& line) { return operate(line, Operation::remove, "removed"); }
int declare_dead_command(const CommandLine& line) {
    return operate(line, Operation::declare_dead, "its jobs are requeued or failed, as they asked");
}

int backup_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const std::string folder = resolve_path(current_folder(), trim_end(line.operands[0], "/"));
    call_daemon(Home::from_environment(), "backup", line.settings, {}, {folder});
    return report_done(line, "backed up to " + folder);
}

int restore_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    call_daemon(Home::from_environment(), "restore", line.settings, {},
                {resolve_path(current_folder(), line.operands[0])});
    return report_done(line,
                       "restored, with the pending jobs held; start the cluster with: berth up");
}

int doctor_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Findings findings =
        call_daemon(Home::from_environment(), "doctor", line.settings, {}).findings;
    Table table;
    for (const Finding& finding : findings) {
        Table::Cell verdict{"ok", Colour::green};
        if (finding.severity == Severity::warning) verdict = {"warning", Colour::yellow};
        if (finding.severity == Severity::error) verdict = {"error", Colour::red};
        table.add({verdict, {finding.rule, Colour::dim}, {finding.message}});
        if (!finding.fix.empty()) table.add({{}, {}, {"fix: " + finding.fix}});
    }
    print(line.settings.has("json") ? json::findings(findings) : table.render(output_palette()));
    return std::ranges::count(findings, Severity::error, &Finding::severity) > 0 ? 1 : 0;
}

}  // namespace berth
