// berth up, down, nodes and env. Starting and stopping daemons is berthd's work.
#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/format.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/json.h"
#include "wire/codec.h"

namespace berth {
namespace {

// berthd sends a failure back whole, so that it is shown like any other.
void call_daemon(const Home& home, const Strings& arguments) {
    Strings words{Installation().daemon(), "--home", home.root(), "--send-errors"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    Pipe errors = make_pipe();
    const pid_t child = spawn(words, {.descriptors = {{1, errors.write.get()}}});
    errors.write = {};
    const std::string reply = read_all(errors.read.get(), "berthd's reply", kLargestFile);
    const ExitStatus status = wait_for(child);
    if (!reply.empty()) fail(std::get<Error>(decode<Reply>(reply)));
    if (status.shell_code() != 0)
        fail(Code::system, formatted("berthd ended with status {}", status.shell_code()));
}

// Daemons started from there would be part of the job, and would end with it.
bool inside_job_of(const Home& home) {
    return variable(own_environment(), kJobFolderVariable).starts_with(home.spools() + "/");
}

void start_cluster(const Home& home, const Settings& settings) {
    if (inside_job_of(home)) {
        fail(Code::unsupported, "a job cannot start the cluster that runs it",
             "run 'berth up' outside the job");
    }
    Strings arguments{"up"};
    if (const auto site = settings.text("site")) arguments.push_back("--site=" + *site);
    if (settings.has("emulate")) arguments.emplace_back("--emulate");
    call_daemon(home, arguments);
}

std::string summary_of(const ClusterView& cluster) {
    int cpus = 0;
    std::int64_t gpus = 0;
    Mib memory = 0;
    for (const NodeView& view : cluster.nodes) {
        cpus += view.node.hardware.cpus;
        gpus += std::ssize(view.node.hardware.gpus);
        memory += view.node.hardware.memory;
    }
    const std::string& problem = cluster.nodes.at(0).node.hardware.gpu_problem;
    return formatted("{}, {}, {}, {}{}", counted(std::ssize(cluster.nodes), "node"),
                     counted(cpus, "CPU"), format_size(memory), counted(gpus, "GPU"),
                     problem.empty() ? "" : " (" + problem + ")");
}

void cancel_everything(const Home& home) {
    // With a daemon down, jobs could not be ended. With no state, there are none.
    if (!is_folder(home.state_folder())) return;
    if (!inside_job_of(home)) call_daemon(home, {"up"});
    const auto cluster = local_cluster(home);
    // A job may submit another as it is being cancelled.
    for (;;) {
        const auto results = cluster->act({.verb = Verb::cancel}).results;
        if (results.empty()) return;
        for (const JobView& view : cluster->list({}).jobs) {
            if (view.job.state == JobState::stopping) await_job(*cluster, view.job.ref());
        }
    }
}

std::string node_tables(const ClusterView& cluster) {
    Table nodes;
    Table gpus;
    std::string problems;
    bool any_gpu = false;
    nodes.add_header({"NODE", "STATE", "CPUS", "MEMORY", "GPUS", "QUEUES", "FEATURES"});
    gpus.add_header({"NODE", "GPU", "MODEL", "MEMORY", "STATE"});
    for (const NodeView& view : cluster.nodes) {
        const auto& [name, hardware, features, online] = view.node;
        nodes.add(
            {{name},
             {online ? "online" : "offline", online ? Colour::green : Colour::red},
             {formatted("{} / {}", view.used_cpus, hardware.cpus)},
             {formatted("{} / {}", format_size(view.used_memory), format_size(hardware.memory))},
             {formatted("{} / {}", view.holders.size(), hardware.gpus.size())},
             {join(view.queues, ",")},
             {join(features, ",")}});
        for (const Gpu& gpu : hardware.gpus) {
            Table::Cell state{"free", Colour::green};
            if (gpu.occupied) state = {"in use outside berth", Colour::yellow};
            if (const JobRef* holder = view.holder_of(gpu)) state = {"job " + holder->text()};
            gpus.add({{name},
                      {std::to_string(gpu.index)},
                      {gpu.model},
                      {format_size(gpu.memory)},
                      state});
            any_gpu = true;
        }
        for (const auto& problem : {hardware.problem, hardware.gpu_problem}) {
            if (!problem.empty()) problems += formatted("\n{}: {}\n", name, printable(problem));
        }
    }
    return nodes.render(output_palette()) + (any_gpu ? "\n" + gpus.render(output_palette()) : "") +
           problems;
}

}  // namespace

std::optional<ClusterView> running_cluster(const Home& home) {
    try {
        return local_cluster(home, Millis{0})->describe();
    } catch (const Failure& failure) {
        if (failure.error().code != Code::unreachable) throw;
        return std::nullopt;
    }
}

void ensure_cluster(const Home& home, const Settings& settings) {
    if (inside_job_of(home) && !settings.has("site")) return;
    const auto cluster = running_cluster(home);
    const bool whole = cluster && std::ranges::all_of(cluster->nodes, [](const NodeView& view) {
                           return view.node.online;
                       });
    if (whole && !settings.has("site") && !settings.has("emulate")) return;
    start_cluster(home, settings);
    if (!cluster)
        remark(formatted("started a cluster of {}; 'berth down' stops it",
                         summary_of(local_cluster(home)->describe())));
}

int up_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    start_cluster(home, line.settings);
    const ClusterView cluster = local_cluster(home)->describe();
    print(line.settings.has("json")
              ? json::cluster(&cluster, home.root())
              : formatted("{} is up: {}\n", cluster.name, printable(summary_of(cluster))));
    return 0;
}

int down_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    if (line.settings.has("cancel")) cancel_everything(home);
    std::int64_t running = 0;
    if (running_cluster(home))
        running = std::ssize(local_cluster(home)->list({.states = {JobState::running}}).jobs);
    call_daemon(home, {"down"});
    const std::string rest =
        running == 0 ? ""
                     : formatted("; {} will run on, and 'berth up' collects the results",
                                 counted(running, "job"));
    print(line.settings.has("json") ? json::cluster(nullptr, home.root())
                                    : formatted("the cluster is down{}\n", rest));
    return 0;
}

int nodes_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    const ClusterView cluster = local_cluster(home)->describe();
    print(line.settings.has("json") ? json::cluster(&cluster, home.root()) : node_tables(cluster));
    return 0;
}

int env_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    Environment variables{{"PATH", Installation().path_with_drop_ins(own_variable("PATH"))}};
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
