#include "admin/lifecycle.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "admin/run_files.h"
#include "admin/systemd.h"
#include "admin/units.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "config/setup/emulation.h"
#include "controller/standby/shared_folder.h"
#include "node/supervisor/spool.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

constexpr Millis kPoll{3};
constexpr Seconds kStartTimeout{60};
constexpr Seconds kContactTimeout{8};
constexpr Seconds kStopTimeout{10};
// A unit's own start counts towards this, and each look at a unit runs systemctl.
constexpr Seconds kUnitContactTimeout{30};
constexpr Millis kUnitPoll{100};

// One `up` or `down` at a time.
Fd lock_lifecycle(const Home& home) {
    prepare_home(home);
    return lock_file(home.run_folder() + "/lock");
}

// Like the two functions after it, returns whether there was a daemon to stop.
bool stop_daemon(const std::string& pid_file) {
    if (!holder_of(pid_file)) return false;
    for (const int signal : {SIGTERM, SIGKILL}) {
        const auto pid = holder_of(pid_file);
        if (!pid) break;
        if (*pid <= 0) {
            fail(Code::denied, formatted("'{}' is held from another host or container", pid_file),
                 "run this command there");
        }
        kill(*pid, signal);
        for (const Deadline deadline(kStopTimeout); holder_of(pid_file) && !deadline.passed();)
            pause_for(kPoll);
    }
    if (holder_of(pid_file))
        fail(Code::system, formatted("the process in '{}' does not stop", pid_file));
    return true;
}

bool stop_daemons_without_pid_files(const Home& home) {
    const std::vector<RunningDaemon> daemons = daemons_without_pid_files(home);
    for (const RunningDaemon& daemon : daemons) {
        for (const int signal : {SIGTERM, SIGKILL}) {
            if (!process_info(daemon.pid)) break;
            kill(daemon.pid, signal);
            for (const Deadline deadline(kStopTimeout);
                 process_info(daemon.pid) && !deadline.passed();)
                pause_for(kPoll);
        }
        if (process_info(daemon.pid)) {
            fail(Code::system,
                 formatted("the {}, process {}, does not stop", daemon.name, daemon.pid));
        }
    }
    return !daemons.empty();
}

// The controller goes first, so that it gives no job to a node that is leaving. A daemon can put
// its pid file back at any moment, so those that have one are looked for last.
bool stop_daemons(const Home& home, bool has_units) {
    bool has_stopped = false;
    if (has_units) {
        has_stopped |= stop_unit(systemd::kControllerUnit);
        has_stopped |= stop_unit(systemd::kAgentUnit);
    }

    has_stopped |= stop_daemons_without_pid_files(home);
    for (const auto& name : list_folder(home.run_folder())) {
        if (name.ends_with(".pid"))
            has_stopped |= stop_daemon(resolve_path(home.run_folder(), name));
    }
    return has_stopped;
}

void refuse_to_strand_jobs(const Home& home, const Strings& nodes) {
    for (const auto& node : list_folder(home.spools())) {
        if (is_among(node, nodes) || node::Spool(home.spool(node)).attempts().empty()) continue;
        fail(Code::bad_site,
             formatted("the node '{}' still has jobs, and the new site lacks it", node),
             "let them finish, or end them with: berth down --cancel");
    }
}

// How many of `nodes` are online. Empty if the controller does not answer.
std::optional<std::size_t> count_online(const Home& home, const Strings& nodes) {
    try {
        const auto views = local_cluster(home, Millis{0})->describe().nodes;
        return std::ranges::count_if(views, [&](const NodeView& view) {
            return view.node.online && is_among(view.node.name, nodes);
        });
    } catch (const Failure& failure) {
        if (failure.error().code == Code::denied) throw;
        return std::nullopt;
    }
}

// What a host does for the cluster.
struct Duties {
    bool runs_controller = false;
    // Whether commands reach the controller without this host's agent.
    bool is_only_controller = false;

    explicit Duties(const Membership& membership)
        : runs_controller(membership.runs_controller()),
          is_only_controller(!membership.controller) {}
};

// Empty unless this host's controller is a standby that cannot lead.
std::string standbys_problem(const Home& home) {
    const Membership membership = Membership::stored_in(home);
    if (membership.shared.empty()) return {};
    const auto status =
        controller::SharedFolder(Home(membership.shared)).status_of(membership.node);
    if (status) return status->problem;
    return formatted("it has not reached '{}', which may not be mounted", membership.shared);
}

[[noreturn]] void fail_not_ready(const Home& home, const Duties& duties) {
    if (const std::string problem = standbys_problem(home); !problem.empty()) {
        fail(Code::system, "this host's controller cannot lead: " + problem,
             "it keeps trying; see " + home.log_file("controller"));
    }
    if (duties.is_only_controller)
        fail(Code::system, "the cluster did not become ready",
             "see the logs in " + home.log_folder());
    fail(Code::unreachable, "the agent is running, but has not reached the controller",
         "it keeps trying; 'berth doctor' says what is in the way");
}

// Starts the daemons as children of this process, where systemd does not run them.
class Starter {
public:
    Starter(const Home& home, const Strings& nodes, const Duties& duties)
        : home_(home), nodes_(nodes), duties_(duties) {
        if (duties.runs_controller) daemons_["controller"] = {.arguments = {"controller"}};
        for (const auto& node : nodes) daemons_[agent_name(node)] = {.arguments = {"agent", node}};
    }

    // Returns whether it started any.
    bool run() {
        for (const Deadline deadline(duties_.runs_controller ? kStartTimeout : kContactTimeout);
             !deadline.passed(); pause_for(kPoll)) {
            // An agent that finds no controller would wait before it tried again.
            if (duties_.is_only_controller) {
                const bool is_running = keep_running("controller");
                if (!is_running || !count_online(home_, nodes_)) continue;
            }

            bool running = true;
            for (const auto& [name, daemon] : daemons_) running = keep_running(name) && running;
            if (running && count_online(home_, nodes_) == nodes_.size()) return has_started_;
        }
        fail_not_ready(home_, duties_);
    }

private:
    struct Daemon {
        Strings arguments;
        pid_t child = 0;
        Fd errors;
    };

    // Starts the daemon if need be. Returns whether it holds its pid file.
    bool keep_running(const std::string& name) {
        Daemon& daemon = daemons_.at(name);
        if (daemon.child != 0 && waitpid(daemon.child, nullptr, WNOHANG) != 0) {
            const std::string reply = read_some(daemon.errors.get());
            if (!reply.empty()) fail(std::get<Error>(decode<Reply>(reply)));
            fail(Code::system, formatted("the {} stopped as it started", name),
                 "see " + home_.log_file(name));
        }

        if (const auto pid = holder_of(home_.pid_file(name))) return *pid <= 0 || !is_doomed(*pid);
        if (daemon.child == 0) start(daemon);
        has_started_ = true;
        return false;
    }

    // A failure to start comes back through a pipe, so that it shows even on a full disk.
    void start(Daemon& daemon) const {
        const Fd nothing = Fd::open("/dev/null", O_RDWR);
        Pipe errors = make_pipe();
        Strings words{Installation().daemon(), "--home", home_.root(), "--send-errors"};
        words.insert(words.end(), daemon.arguments.begin(), daemon.arguments.end());
        daemon.child =
            spawn(words,
                  {.descriptors = {{0, nothing.get()}, {1, errors.write.get()}, {2, nothing.get()}},
                   .own_session = true});
        daemon.errors = std::move(errors.read);
    }

    const Home& home_;
    const Strings& nodes_;
    Duties duties_;
    std::map<std::string, Daemon> daemons_;
    bool has_started_ = false;
};

// Has the unit run the daemon, in the place of any that was started by hand.
bool run_as_unit(const Home& home, const std::string& daemon, const std::string& unit) {
    const auto pid = holder_of(home.pid_file(daemon));
    if (pid && *pid != systemd::status_of(unit).main_pid) {
        stop_unit(unit);
        stop_daemon(home.pid_file(daemon));
    }
    return start_unit(unit);
}

// Waits until the controller answers, and has all of `nodes` online.
void wait_for_unit(const Home& home, const std::string& daemon, const std::string& unit,
                   const Strings& nodes) {
    const Duties duties(Membership::stored_in(home));
    for (const Deadline deadline(duties.runs_controller ? kStartTimeout : kUnitContactTimeout);
         !deadline.passed(); pause_for(kUnitPoll)) {
        if (!holder_of(home.pid_file(daemon))) {
            require_unit_alive(unit);
        } else if (count_online(home, nodes) == nodes.size()) {
            return;
        }
    }
    fail_not_ready(home, duties);
}

// Unless it is emulated, a host has at most one node. Returns whether anything changed.
bool start_units(const Home& home, const Strings& nodes, const Duties& duties) {
    bool has_changed = false;
    if (duties.runs_controller) {
        has_changed |= run_as_unit(home, "controller", systemd::kControllerUnit);
        if (duties.is_only_controller)
            wait_for_unit(home, "controller", systemd::kControllerUnit, {});
    } else {
        has_changed |= retire_unit(systemd::kControllerUnit);
    }

    if (nodes.empty()) {
        has_changed |= retire_unit(systemd::kAgentUnit);
        return has_changed;
    }
    if (!systemd::status_of(systemd::kJobsUnit).is_running) {
        systemd::control({"start", systemd::kJobsUnit});
        has_changed = true;
    }
    have_logind_read_settings();
    has_changed |= run_as_unit(home, agent_name(nodes[0]), systemd::kAgentUnit);
    wait_for_unit(home, agent_name(nodes[0]), systemd::kAgentUnit, nodes);
    return has_changed;
}

}  // namespace

bool bring_up(const Home& home, const Setup& setup) {
    const Strings nodes = setup.local_nodes();
    const Fd lock = lock_lifecycle(home);
    const bool has_units = systemd::manages(home);
    bool has_changed = has_units && reload_outdated_units();

    has_changed |= stop_daemons_without_pid_files(home);
    if (!setup.is_running_in(home)) {
        refuse_to_strand_jobs(home, nodes);
        stop_daemons(home, has_units);
        remove_tree(home.running_setup());
        setup.store_in(home);
        setup.mark_running_in(home);
        if (setup.emulate) link_stand_in_storage(setup.site(), setup.storage);
        has_changed = true;
    } else if (Setup::stored_in(home).fingerprint() != setup.fingerprint()) {
        setup.store_in(home);
        has_changed = true;
    }

    const Duties duties(setup.membership);
    if (has_units && !setup.emulate) {
        has_changed |= start_units(home, nodes, duties);
        return has_changed;
    }
    // An emulated site has an agent for each of its nodes, which one unit cannot run.
    if (has_units) {
        has_changed |= retire_unit(systemd::kControllerUnit);
        has_changed |= retire_unit(systemd::kAgentUnit);
    }
    has_changed |= Starter(home, nodes, duties).run();
    return has_changed;
}

bool bring_down(const Home& home) {
    if (daemons_without_pid_files(home).empty() && !is_folder(home.run_folder())) return false;
    const Fd lock = lock_lifecycle(home);
    const bool has_stopped = stop_daemons(home, systemd::manages(home));

    remove_tree(home.run_links());
    // Commands now fail at once, where after a crash they would wait for a restart.
    for (const auto& name : list_folder(home.run_folder())) {
        if (name.ends_with(".pid") || name.ends_with(".sock"))
            remove_tree(resolve_path(home.run_folder(), name));
    }
    return has_stopped;
}

}  // namespace berth
