// berth up, down and env. Starting and stopping daemons is berthd's work.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "apps/berth/commands.h"
#include "apps/berth/console.h"
#include "client/operations/berthd.h"
#include "apps/berth/follow.h"
#include "client/views/json.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {
namespace {

bool chooses_site(const Settings& settings) {
    return settings.has("site") || settings.has("emulate");
}

void cancel_everything(const Home& home, const Settings& settings) {
    // With a daemon down, jobs could not be ended. With no state, there are none.
    if (!is_folder(home.state_folder())) return;
    if (!inside_job_of(home)) call_daemon(home, "up", settings, {});
    if (!exists(home.database())) {
        fail(Code::unsupported,
             "--cancel ends the whole cluster's jobs, so it is for the controller's host",
             "to empty this node, drain it and cancel its jobs");
    }
    const auto cluster = local_cluster(home);
    // A job may submit another as it is being cancelled.
    for (bool waited = true; std::exchange(waited, false);) {
        cluster->act({.verb = Verb::cancel, .everyones = true});
        for (const JobView& view : cluster->list({}).jobs) {
            if (view.wait == Wait::out_of_contact) continue;
            if (view.job.state == JobState::stopping) await_job(*cluster, view.job.ref());
            waited = true;
        }
    }
}

}  // namespace

bool is_someone_elses(const Home& home) {
    struct stat status{};
    return stat(home.run_folder().c_str(), &status) == 0 && status.st_uid != geteuid();
}

std::string hardware_summary(const ClusterView& cluster) {
    int cpus = 0;
    std::int64_t gpus = 0;
    Mib memory = 0;
    for (const NodeView& view : cluster.nodes) {
        cpus += view.node.hardware.cpus;
        gpus += std::ssize(view.node.hardware.gpus);
        memory += view.node.hardware.memory;
    }
    const std::string problem =
        cluster.nodes.size() == 1 ? cluster.nodes[0].node.hardware.gpu_problem : "";
    return formatted("{}, {}, {}, {}{}", counted(std::ssize(cluster.nodes), "node"),
                     counted(cpus, "CPU"), format_size(memory), counted(gpus, "GPU"),
                     problem.empty() ? "" : " (" + problem + ")");
}

std::optional<ClusterView> running_cluster(const Home& home) {
    try {
        return local_cluster(home, Millis{0})->describe();
    } catch (const Failure& failure) {
        if (failure.error().code != Code::unreachable) throw;
        return std::nullopt;
    }
}

void remark_on_hidden_cluster(const Home& home) {
    if (isatty(STDERR_FILENO) != 1 || home.root() != Home::of_this_machine().root()) return;
    const Home own(own_state_folder() + "/" + host_name());
    if (!exists(own.command_socket())) return;
    remark(
        "this host has a shared cluster, and yours runs beside it; to reach and stop yours, set "
        "BERTH_HOME=" +
        shell_quoted(own.root()));
}

void ensure_cluster(const Home& home, const Settings& settings) {
    remark_on_hidden_cluster(home);
    const bool not_ours_to_start =
        inside_job_of(home) || is_someone_elses(home) || exists(home.network_file());
    if (not_ours_to_start && !chooses_site(settings)) return;
    const auto cluster = running_cluster(home);
    const auto is_online = [](const NodeView& view) { return view.node.online; };
    if (cluster && std::ranges::all_of(cluster->nodes, is_online) && !chooses_site(settings))
        return;
    call_daemon(home, "up", settings, {"site", "emulate"});
    if (cluster) return;
    remark(formatted("started a cluster of {}; 'berth down' stops it",
                     hardware_summary(local_cluster(home)->describe())));
}

int up_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    if (!is_someone_elses(home) || chooses_site(line.settings) || !running_cluster(home)) {
        call_daemon(home, "up", line.settings, {"site", "emulate"});
    }
    const ClusterView cluster = local_cluster(home)->describe();
    print(line.settings.has("json")
              ? json::cluster(&cluster, home.root())
              : formatted("{} is up: {}\n", cluster.name, printable(hardware_summary(cluster))));
    return 0;
}

int down_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    remark_on_hidden_cluster(home);
    if (line.settings.has("cancel") && !is_someone_elses(home))
        cancel_everything(home, line.settings);
    const bool has_controller = exists(home.database());
    std::int64_t running = 0;
    if (has_controller && running_cluster(home)) {
        running = std::ssize(local_cluster(home)->list({.states = {JobState::running}}).jobs);
    }
    call_daemon(home, "down", line.settings, {});
    const std::string rest =
        running == 0 ? ""
                     : formatted("; {} will run on, and 'berth up' collects the results",
                                 counted(running, "job"));
    const bool is_member = !has_controller && exists(home.network_file());
    print(line.settings.has("json")
              ? json::cluster(nullptr, home.root())
              : formatted("{} is down{}\n", is_member ? "this node" : "the cluster", rest));
    return 0;
}

int env_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    Environment variables{{"PATH", Installation().path_with_drop_ins(own_variable("PATH"),
                                                                     Home::from_environment())}};
    variables["LSF_ENVDIR"] = Home::from_environment().lsf_folder();
    // Made absolute, so that it still holds after a cd.
    if (!own_variable("BERTH_HOME").empty())
        variables["BERTH_HOME"] = Home::from_environment().root();
    std::string text;
    for (const auto& [name, value] : variables)
        text += formatted("export {}={}\n", name, shell_quoted(value));
    print(line.settings.has("json") ? json::variables(variables) : text);
    return 0;
}

}  // namespace berth
