// berthd: the controller, the agent, and the work behind `berth up` and `berth down`.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/diagnostic.h"
#include "base/files.h"
#include "base/format.h"
#include "base/signals.h"
#include "daemon/agent_server.h"
#include "daemon/controller_server.h"
#include "daemon/lifecycle.h"
#include "daemon/log.h"
#include "daemon/pid_file.h"
#include "options/parser.h"
#include "wire/codec.h"

namespace berth {
namespace {

constexpr auto kOptions = std::to_array<Option>({
    {"home", 0, "FOLDER", "the cluster's state folder (default: $BERTH_HOME)"},
    {"site", 0, "NAME|FILE", "for up: the site to run"},
    {"emulate", 0, "", "for up: run every node here, with its declared hardware"},
    {"send-errors", 0, "", "write a failure to stdout as a message, for berth to show"},
    {"help", 'h', "", "show this help"},
});

constexpr Grammar kGrammar{
    .command = "berthd",
    .operands = "up | down | controller | agent NODE",
    .summary = "berth's daemons. 'berth up' and 'berth down' run this program for you.",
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
    const Fd lock = settle_in(home, "controller");
    const auto loop = make_loop();
    ControllerServer server(home, Setup::stored_in(home).site(), *loop);
    serve(*loop, home, "controller");
}

void run_agent(const Home& home, const std::string& node) {
    const Setup setup = Setup::stored_in(home);
    const Site site = setup.site();
    const auto declared = std::ranges::find(site.nodes, node, &DeclaredNode::name);
    if (declared == site.nodes.end())
        fail(Code::unknown_host, "the site has no node " + in_quotes(node));
    const Fd lock = settle_in(home, agent_name(node));
    Probe probe(*declared, site.cpu_is_core, setup.emulate);
    const auto loop = make_loop();
    AgentServer server(home, node, probe, *loop);
    serve(*loop, home, agent_name(node));
}

void run(const CommandLine& line) {
    const Strings& words = line.operands;
    const auto folder = line.settings.text("home");
    const Home home =
        folder ? Home(resolve_path(current_folder(), *folder)) : Home::from_environment();
    if (line.settings.has("help")) {
        write_all(STDOUT_FILENO, help_text(kGrammar));
    } else if (words == Strings{"up"}) {
        bring_up(home, Setup::chosen(home, line.settings.text("site").value_or(""),
                                     line.settings.has("emulate")));
    } else if (words == Strings{"down"}) {
        bring_down(home);
    } else if (words == Strings{"controller"}) {
        run_controller(home);
    } else if (words.size() == 2 && words[0] == "agent") {
        run_agent(home, words[1]);
    } else {
        fail(Code::usage, "berthd needs one of: up, down, controller, agent NODE",
             "to start a cluster, use: berth up");
    }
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
