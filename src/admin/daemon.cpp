#include "admin/daemon.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "admin/lifecycle.h"
#include "admin/run_files.h"
#include "admin/standby.h"
#include "admin/watchdog.h"
#include "base/format.h"
#include "base/paths.h"
#include "controller/server/daemon.h"
#include "controller/standby/standby.h"
#include "node/agent/daemon.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/log.h"
#include "os/pid_file.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/system.h"

namespace berth {
namespace {

// How a controller that starts again as a standby learns why its term failed.
constexpr const char* kFailureVariable = "BERTH_TERM_FAILURE";

// Every job would otherwise inherit these limits from whichever shell happened to start the
// cluster.
void reset_inherited_limits() {
    for (const int resource :
         {RLIMIT_NOFILE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA, RLIMIT_MEMLOCK, RLIMIT_NPROC}) {
        set_soft_limit(resource, kNoLimit);
    }

    cpu_set_t all{};
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
    sched_setaffinity(0, sizeof all, &all);

    if (getpriority(PRIO_PROCESS, 0) > 0) setpriority(PRIO_PROCESS, 0, 0);
}

// Returns the lock that marks this daemon as running.
Fd become_daemon(const Home& home, const std::string& name) {
    close_descriptors_from(3);
    prepare_home(home);
    if (chdir("/") != 0) fail_errno("change to", "/");
    ignore_signal(SIGHUP);
    reset_inherited_limits();

    Fd lock = is_daemon_running(home, name) ? Fd{} : claim_pid_file(home.pid_file(name));
    if (!lock) fail(Code::wrong_state, formatted("the {} is running already", name));
    return lock;
}

// An idle controller makes no commit, at which it would notice that its files have gone.
void watch_store(Store& store, Loop& loop) {
    constexpr Millis kTick{1000};
    loop.after(kTick, [&store, &loop] {
        store.keep_on_disk();
        watch_store(store, loop);
    });
}

void serve(Loop& loop, const Home& home, const std::string& name) {
    start_log_file(home.log_file(name));
    dup2(Fd::open("/dev/null", O_RDONLY).get(), STDOUT_FILENO);

    log_info(formatted("{} {} started", name, version()));
    try {
        loop.run();
    } catch (const std::exception& problem) {
        log_error(formatted("stopping: {}", problem.what()));
        throw;
    }
    log_info("stopped");
}

void serve_as_agent(const Home& home, const std::string& node) {
    const Fd lock = become_daemon(home, agent_name(node));
    const auto loop = make_loop();
    ignore_signal(SIGCHLD);  // supervisors are watched through their sockets, and need no reaping
    node::AgentDaemon daemon(home, node, *loop);
    Strings run_files{home.pid_file(agent_name(node))};
    // Away from the controller, commands reach the agent.
    if (Membership::stored_in(home).controller) run_files.push_back(home.command_socket());
    keep_run_files(home, run_files, *loop);
    serve(*loop, home, agent_name(node));
}

// In the same process, so that a service manager sees no change.
[[noreturn]] void restart_as(const Home& home, const Strings& mode) {
    stop_log_file();
    const std::string program = Installation().daemon();
    Strings words{program, "--home", home.root()};
    words.insert(words.end(), mode.begin(), mode.end());
    errno = execute(program, words, own_environment());
    fail_errno("start again as", program);
}

[[noreturn]] void restart_as_renamed(const Home& home, const std::string& old_name) {
    const std::string pid_file = home.pid_file(agent_name(old_name));
    remove_tree(pid_file);
    remove_tree(resolve_path(home.run_links(), base_name(pid_file)));
    Setup::stored_in(home).mark_running_in(home);
    restart_as(home, {"agent", Membership::stored_in(home).node});
}

// This closes every file and connection, and runs no more of the leader's code. The standby is
// whichever release is installed by now.
[[noreturn]] void restart_as_standby(const Home& home) {
    // The leader's helpers end as their pipes close, and nobody will wait for them.
    ignore_signal(SIGCHLD);
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    try {
        restart_as(home, {"controller"});
    } catch (const Failure& failure) {
        log_error(failure.what());
    }
    _exit(1);
}

void stop_cleanly(controller::ControllerDaemon& daemon) {
    daemon.store().roll_back();
    daemon.store_histories();
    daemon.store().keep_on_disk();
}

void serve_as_only_controller(const Home& home, Loop& loop) {
    controller::ControllerDaemon daemon(home, loop);
    keep_run_files(home, {home.pid_file("controller"), home.command_socket(), home.agent_socket()},
                   loop);
    watch_store(daemon.store(), loop);
    serve(loop, home, "controller");
    stop_cleanly(daemon);
}

// Stands by until it has the lock, and then leads.
void serve_on_shared_storage(const Home& home, const Membership& membership, Loop& loop) {
    controller::SharedFolder folder{Home(membership.shared)};
    std::optional<controller::Leadership> leadership;
    std::optional<controller::ControllerDaemon> daemon;
    const auto step_down = [&](const std::string& reason) {
        log_warning("stepping down: " + reason);
        restart_as_standby(home);
    };
    const auto lead = [&](const controller::LeaderRecord& record) {
        std::signal(SIGCHLD, SIG_DFL);
        leadership.emplace(record, folder, loop.clock(), step_down);
        const std::shared_ptr<Fd> watchdog = start_watchdog(home);
        daemon.emplace(home, loop, controller::ControllerDaemon::Term{folder, *leadership});
        watch_store(daemon->store(), loop);
        tell_watchdog(watchdog, loop, [&] { return daemon->site().rules.contact_timeout; });
    };

    const controller::Standby::Start start{.name = membership.node,
                                           .key = own_key_fingerprint(home),
                                           .term = random_token(),
                                           .failure = own_variable(kFailureVariable)};
    unsetenv(kFailureVariable);
    controller::Standby standby(start, folder, loop, lead);
    keep_run_files(home, {home.pid_file("controller")}, loop);
    try {
        serve(loop, home, "controller");
    } catch (const std::exception& problem) {
        // The fault may be this host's alone, or may pass.
        const Error error = error_of(problem);
        const std::string failure = error.message + (error.fix.empty() ? "" : "; " + error.fix);
        setenv(kFailureVariable, failure.c_str(), 1);
        restart_as_standby(home);
    }
    if (daemon) stop_cleanly(*daemon);
    // So that nobody waits to see whether it is still running.
    if (folder.status_of(membership.node))
        folder.write_status(membership.node,
                            controller::own_status(0, false, controller::kNotRunning));
}

}  // namespace

void run_controller(const Home& home) {
    const Membership membership = Membership::stored_in(home);
    if (!membership.runs_controller()) {
        fail(Code::conflict, "this host has joined another's controller",
             "run only the agent here");
    }

    const Fd lock = become_daemon(home, "controller");
    const auto loop = make_loop();
    if (membership.shared.empty()) {
        serve_as_only_controller(home, *loop);
    } else {
        serve_on_shared_storage(home, membership, *loop);
    }
}

void run_agent(const Home& home, const Strings& named) {
    const Strings nodes = named.empty() ? Setup::stored_in(home).local_nodes() : named;
    if (nodes.size() != 1) {
        fail(Code::usage,
             formatted("the site has {} on this host", counted(std::ssize(nodes), "node")),
             "declare this host in the site file, or name one node");
    }

    serve_as_agent(home, nodes[0]);

    const Membership membership = Membership::stored_in(home);
    if (membership.controller && membership.node != nodes[0]) restart_as_renamed(home, nodes[0]);
}

}  // namespace berth
