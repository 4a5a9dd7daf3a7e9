// berthd: the controller, the agent, and the work behind the commands that need its libraries.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "admin/backup.h"
#include "admin/doctor.h"
#include "admin/joining.h"
#include "admin/lifecycle.h"
#include "admin/login_check.h"
#include "admin/replays.h"
#include "admin/survey.h"
#include "base/format.h"
#include "base/paths.h"
#include "controller/server/server.h"
#include "controller/server/user_helpers.h"
#include "dialects/options/parser.h"
#include "node/agent/agent_server.h"
#include "os/diagnostic.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/log.h"
#include "os/pid_file.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "steps/tunnel/ends.h"

namespace berth {
namespace {

constexpr auto kOptions = std::to_array<Option>({
    {"home", 0, "FOLDER", "the cluster's state folder (default: $BERTH_HOME)"},
    {"site", 0, "NAME|FILE", "for up: the site to run"},
    {"emulate", 0, "", "for up: run every node here, with its declared hardware"},
    {"listen", 0, "ADDRESS", "for init: where to listen"},
    {"login", 0, "", "for init: run no jobs on this host"},
    {"name", 0, "NAME", "for join: this host's name"},
    {"policy", 0, "LIST", "for replay"},
    {"cluster", 0, "NAME", "for replay"},
    {"nodes", 0, "N", "for replay"},
    {"capacity", 0, "X", "for replay"},
    {"gpus-per-node", 0, "N", "for replay"},
    {"send-errors", 0, "", "write a failure to stdout as a message, for berth to show"},
    {"help", 'h', "", "show this help"},
});

constexpr Grammar kGrammar{
    .command = "berthd",
    .operands = "controller | agent [NODE] | admit-login",
    .summary =
        "berth's daemons, for a service manager to start, and its hook for pam_exec.\n"
        "'berth up', 'berth join' and the like run this program for you.",
    .options = kOptions,
};

// Every job would otherwise inherit them from whichever shell happened to start the cluster.
void shed_starters_limits() {
    for (const int resource : {RLIMIT_NOFILE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA, RLIMIT_MEMLOCK}) {
        set_soft_limit(resource, kNoLimit);
    }
    cpu_set_t all{};
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
    sched_setaffinity(0, sizeof all, &all);
    if (getpriority(PRIO_PROCESS, 0) > 0) setpriority(PRIO_PROCESS, 0, 0);
}

// Returns the lock that marks this daemon as running.
Fd settle_in(const Home& home, const std::string& name) {
    close_descriptors_from(3);
    prepare_home(home);
    if (chdir("/") != 0) fail_errno("change to", "/");
    ignore_signal(SIGHUP);
    shed_starters_limits();
    Fd lock = claim_pid_file(home.pid_file(name));
    if (!lock) fail(Code::wrong_state, formatted("the {} is running already", name));
    return lock;
}

void serve(Loop& loop, const Home& home, const std::string& name) {
    // A full disk may leave no room for a log, which is no reason to stop.
    if (const Fd log = Fd::try_open(home.log_file(name), O_WRONLY | O_CREAT | O_APPEND))
        dup2(log.get(), STDERR_FILENO);
    dup2(Fd::open("/dev/null", O_RDONLY).get(), STDOUT_FILENO);
    log_info(formatted("{} {} started", name, version()));
    loop.run();
    log_info("stopped");
}

void run_controller(const Home& home) {
    if (Membership::stored_in(home).controller) {
        fail(Code::conflict, "this host has joined another's controller",
             "run only the agent here");
    }
    const Fd lock = settle_in(home, "controller");
    const auto loop = make_loop();
    controller::ControllerServer server(home, Setup::stored_in(home), *loop);
    serve(*loop, home, "controller");
}

// With no name, this host's one node.
void run_agent(const Home& home, const Strings& named) {
    const Strings nodes = named.empty() ? Setup::stored_in(home).local_nodes() : named;
    if (nodes.size() != 1) {
        fail(Code::usage,
             formatted("the site has {} on this host", counted(std::ssize(nodes), "node")),
             "declare this host in the site file, or name one node");
    }
    const Fd lock = settle_in(home, agent_name(nodes[0]));
    const auto loop = make_loop();
    node::AgentServer server(home, nodes[0], *loop);
    serve(*loop, home, agent_name(nodes[0]));
}

// Returns false if the task is not one that serves others.
bool run_service(const Home& home, const std::string& task, const Strings& operands,
                 const Settings& settings) {
    if (task == "controller") {
        run_controller(home);
    } else if (task == "agent") {
        run_agent(home, operands);
    } else if (task == "dial") {
        steps::run_dialler();
    } else if (task == "chore") {
        controller::run_user_helper(home);
    } else if (task == "porter" && operands.size() == 1) {
        steps::run_tunnel_server(home, operands[0]);
    } else if (task == "admit-login") {
        // Under PAM, the environment may be the user's.
        admit_login(settings.has("home") ? home : Home::of_this_machine());
    } else {
        return false;
    }
    return true;
}

void run_task(const Home& home, const std::string& task, const Strings& operands,
              const Settings& settings) {
    const auto chosen_setup = [&] {
        return Setup::chosen(home, settings.text("site").value_or(""), settings.has("emulate"));
    };
    if (run_service(home, task, operands, settings)) return;
    if (is_among(task, {"up", "init", "join", "backup", "restore"})) require_own_cluster(home);
    if (task == "up") return bring_up(home, chosen_setup());
    if (task == "down") return bring_down(home);
    const auto send = [](const Reply& reply) { write_all(STDOUT_FILENO, encode(reply)); };
    if (task == "doctor") return send(Done{.findings = examine_host(home)});
    if (task == "replay") return send(run_replays(home, operands, settings));
    if (task == "survey")
        return send(
            survey_site(operands.empty() ? Setup::stored_in(home) : Setup::named(operands[0])));
    if (task == "init") {
        Setup setup = chosen_setup();
        const Address listen = settings.read("listen", Address::parse)
                                   .value_or(setup.membership.listen.value_or(Address{}));
        return initialise_cluster(home, std::move(setup), listen, settings.has("login"));
    }
    if (task == "join" && operands.size() == 1) {
        const std::string token = own_variable("BERTH_JOIN_TOKEN");
        unsetenv("BERTH_JOIN_TOKEN");
        return join_cluster(home, Address::parse(operands[0]), token,
                            settings.text("name").value_or(host_name()));
    }
    if (task == "backup" && operands.size() == 1) return back_up(home, operands[0]);
    if (task == "restore" && operands.size() == 1) return restore(home, operands[0]);
    fail(Code::usage, formatted("berthd needs one of: {}", kGrammar.operands),
         "to start a cluster, use: berth up");
}

void run(const CommandLine& line) {
    if (line.settings.has("help") || line.operands.empty())
        return void(write_all(STDOUT_FILENO, help_text(kGrammar)));
    const auto folder = line.settings.text("home");
    run_task(folder ? Home(resolve_path(current_folder(), *folder)) : Home::from_environment(),
             line.operands[0], {line.operands.begin() + 1, line.operands.end()}, line.settings);
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
    using namespace berth;
    const Strings arguments(argv + 1, argv + argc);
    try {
        fill_standard_streams();
        umask(077);
        ignore_signal(SIGPIPE);
        ignore_signal(SIGXFSZ);
        run(parse_command_line(kGrammar, arguments));
        return 0;
    } catch (const std::exception& problem) {
        const Error error = error_of(problem);
        // A daemon's stdout is closed to its starter once it serves, and its stderr is then its
        // log.
        const bool sent =
            is_among("--send-errors", arguments) && write_all(STDOUT_FILENO, encode(Reply(error)));
        if (!sent) write_all(STDERR_FILENO, render(error, "berthd"));
        return 1;
    }
}
