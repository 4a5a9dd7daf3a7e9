#include "admin/lifecycle.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "admin/run_files.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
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

// One `up` or `down` at a time.
Fd lock_lifecycle(const Home& home) {
    prepare_home(home);
    return lock_file(home.run_folder() + "/lock");
}

void stop_daemon(const std::string& pid_file) {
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
}

void stop_daemons_without_pid_files(const Home& home) {
    for (const RunningDaemon& daemon : daemons_without_pid_files(home)) {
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
}

// The controller goes first, so that it gives no job to a node that is leaving. A daemon can put
// its pid file back at any moment, so those that have one are looked for last.
void stop_daemons(const Home& home) {
    stop_daemons_without_pid_files(home);
    for (const auto& name : list_folder(home.run_folder())) {
        if (name.ends_with(".pid")) stop_daemon(resolve_path(home.run_folder(), name));
    }
}

void refuse_to_strand_jobs(const Home& home, const Strings& nodes) {
    for (const auto& node : list_folder(home.spools())) {
        if (is_among(node, nodes) || node::Spool(home.spool(node)).attempts().empty()) continue;
        fail(Code::bad_site,
             formatted("the node '{}' still has jobs, and the new site lacks it", node),
             "let them finish, or end them with: berth down --cancel");
    }
}

class Starter {
public:
    Starter(const Home& home, const Strings& nodes, bool has_controller)
        : home_(home), nodes_(nodes) {
        if (has_controller) daemons_["controller"] = {.arguments = {"controller"}};
        for (const auto& node : nodes) daemons_[agent_name(node)] = {.arguments = {"agent", node}};
    }

    void run() {
        const bool has_controller = daemons_.contains("controller");
        for (const Deadline deadline(has_controller ? kStartTimeout : kContactTimeout);
             !deadline.passed(); pause_for(kPoll)) {
            // An agent that finds no controller would wait before it tried again.
            if (has_controller) {
                const bool is_running = keep_running("controller");
                if (!is_running || !nodes_online()) continue;
            }

            bool running = true;
            for (const auto& [name, daemon] : daemons_) running = keep_running(name) && running;
            if (running && nodes_online() == nodes_.size()) return;
        }
        if (has_controller)
            fail(Code::system, "the cluster did not become ready",
                 "see the logs in " + home_.log_folder());
        fail(Code::unreachable, "the agent is running, but has not reached the controller",
             "it keeps trying; 'berth doctor' says what is in the way");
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

    // Empty if the controller does not answer.
    std::optional<std::size_t> nodes_online() const {
        try {
            const auto nodes = local_cluster(home_, Millis{0})->describe().nodes;
            return std::ranges::count_if(nodes, [&](const NodeView& view) {
                return view.node.online && is_among(view.node.name, nodes_);
            });
        } catch (const Failure& failure) {
            if (failure.error().code == Code::denied) throw;
            return std::nullopt;
        }
    }

    const Home& home_;
    const Strings& nodes_;
    std::map<std::string, Daemon> daemons_;
};

}  // namespace

void bring_up(const Home& home, const Setup& setup) {
    const Strings nodes = setup.local_nodes();
    const Fd lock = lock_lifecycle(home);
    stop_daemons_without_pid_files(home);
    if (!setup.is_running_in(home)) {
        refuse_to_strand_jobs(home, nodes);
        stop_daemons(home);
        remove_tree(home.running_setup());
        setup.store_in(home);
        setup.mark_running_in(home);
    } else if (Setup::stored_in(home).fingerprint() != setup.fingerprint()) {
        setup.store_in(home);
    }

    Starter(home, nodes, !setup.membership.controller).run();
}

void bring_down(const Home& home) {
    if (daemons_without_pid_files(home).empty() && !is_folder(home.run_folder())) return;
    const Fd lock = lock_lifecycle(home);
    stop_daemons(home);
    remove_tree(home.run_links());
    // Commands now fail at once, where after a crash they would wait for a restart.
    for (const auto& name : list_folder(home.run_folder())) {
        if (name.ends_with(".pid") || name.ends_with(".sock"))
            remove_tree(resolve_path(home.run_folder(), name));
    }
}

}  // namespace berth
