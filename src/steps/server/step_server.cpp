// The supervisor forks one step server for each job and node. It runs as the job's owner, inside
// the job's cgroups, and accepts connections on the step socket. What a client sends decides what
// its connection becomes:
//
//   Inquiry      It stays here, and is told of the job's end. It may also hold the session.
//   StepRequest  It is granted CPUs and GPUs, and keeps them until it closes. So a client that dies
//                frees its step, with no timeout. Only the first node's server is asked.
//   Start        It goes to a new shepherd, or to the step's existing one.
//   Observe      It goes to the step's shepherd, for a copy of the tasks' output.
//   DisplayCall  It goes to the step's shepherd, to carry an X client.
//   PortCall     It goes to a process that joins it to a TCP port.
//
// An interactive job has no script whose exit would end it. The first node's step server stands in
// for one. It reports the job's end when the client that holds the session sends Release, or when
// no client has held the session for the detach grace.
#include "steps/server/step_server.h"

#include <sys/wait.h>
#include <unistd.h>

#include <list>
#include <map>

#include "base/format.h"
#include "base/interface.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"
#include "steps/io/connection.h"
#include "steps/layout/allocator.h"
#include "steps/server/names.h"
#include "steps/server/port.h"
#include "steps/server/running_steps.h"
#include "steps/server/shepherd.h"

namespace berth::steps {
namespace {

constexpr Millis kFlushTimeout{100};

class StepServer {
public:
    StepServer(const JobEnvironment& job_environment, const Fd& step_socket, Fd supervisor)
        : job_environment_(job_environment),
          launch_(job_environment.launch()),
          step_socket_(step_socket),
          supervisor_(std::move(supervisor)),
          allocator_(launch_.view.job.attempt.allocation),
          running_steps_(launch_.view.job.attempt.allocation, supervisor_) {
        start_grace();
    }

    void run() {
        for (Poller poller; hear_supervisor(); poller.wait()) {
            for (Client& client : clients_) hear(client);
            drop_closed_clients();
            if (take_if_passed(abandon_at_)) {
                report({.cause = Cause::cancelled,
                        .detail = formatted("no client was attached to it for {}",
                                            format_duration(launch_.rules.detach_grace))});
            }
            watch(poller);
        }
        for (Client& client : clients_) {
            hear_last_outcome(client);
            client.connection.flush(kFlushTimeout);
        }
        supervisor_.flush(kFlushTimeout);
    }

private:
    struct Client {
        Connection connection;
        bool holds = false;                  // the session
        std::optional<StepRequest> waiting;  // not yet granted
        std::optional<int> number;           // of the waiting step, if it has asked for that
        std::optional<int> step;             // granted
    };

    struct ShepherdProcess {
        pid_t pid = 0;
        Fd socket;  // for handing connections over
        std::optional<int> number;
    };

    void watch(Poller& poller) {
        poller.wake_by(abandon_at_);
        supervisor_.watch(poller);
        for (Client& client : clients_) client.connection.watch(poller);
        poller.when_readable(step_socket_.get(), [this] { accept_clients(); });
        poller.when_readable(children_.get(), [this] { reap(); });
    }

    void accept_clients() {
        while (Fd socket = accept_from(step_socket_)) {
            const uid_t uid = peer_of(socket).uid;
            if (uid == geteuid() || uid == 0) clients_.push_back({Connection(std::move(socket))});
        }
    }

    void reap() {
        while (next_signal(children_) != 0) {
        }

        for (;;) {
            const pid_t child = waitpid(-1, nullptr, WNOHANG);
            if (child <= 0) break;
            std::erase_if(shepherds_, [&](const auto& entry) { return entry.second.pid == child; });
        }
    }

    // Passes the supervisor's news to every client. Returns false once the job is ending.
    bool hear_supervisor() {
        while (const auto news = supervisor_.next_answer()) {
            accept_clients();
            for (Client& client : clients_) client.connection.answer(*news);
            if (std::holds_alternative<JobEnding>(*news)) return false;
        }
        return supervisor_.open();
    }

    void report(Outcome outcome) {
        supervisor_.send(encode(Report{.outcome = std::move(outcome)}));
    }

    void start_grace() {
        if (launch_.part == 0 && launch_.view.spec().needs_client())
            abandon_at_ = Deadline(launch_.rules.detach_grace);
    }

    void hear(Client& client) {
        const Overloaded serve{
            [&](const Inquiry& inquiry) { describe_job(client, inquiry); },
            [&](const StepRequest& step_request) { reserve(client, step_request); },
            [&](const Release& release) {
                if (client.holds) report({.status = release.status});
            },
            [&](const StepSignal& signal) { signal_step(client, signal); },
            [&](const StepQuery& query) { describe_step(client, query.step); },
            [&](const Observe& observe) { hand_over(client, token_of(observe.step), observe); },
            [&](const StepOutcome& outcome) { note_outcome(client, outcome); },
            [&](const Start& start) { start_step(client, start); },
            [&](const DisplayCall& call) { hand_over(client, call.step, call); },
            [&](const PortCall& call) { connect_port(client, call.port); },
            [](const auto&) {},
        };
        try {
            while (const auto call = client.connection.next_call()) std::visit(serve, *call);
        } catch (const Failure& failure) {
            client.connection.answer(failure.error());
            client.connection = {};
        }
    }

    // A script often exits just after its last step, and the news of both then comes at once.
    void hear_last_outcome(Client& client) {
        while (const auto call = client.connection.next_call()) {
            if (const auto* outcome = std::get_if<StepOutcome>(&*call))
                note_outcome(client, *outcome);
        }
    }

    // The session's client may have reconnected since it was granted its step.
    void note_outcome(const Client& client, const StepOutcome& outcome) {
        if (client.step) {
            running_steps_.end(*client.step, outcome);
        } else if (client.holds && session_grant_) {
            running_steps_.end(session_grant_->step, outcome);
        }
    }

    void release_step(int step) {
        allocator_.release(step);
        running_steps_.abandon(step);
    }

    void describe_job(Client& client, const Inquiry& inquiry) {
        if (!inquiry.holder.empty()) {
            if (inquiry.again && inquiry.holder != holder_) {
                client.connection.answer(Displaced{});
                return;
            }

            for (Client& other : clients_) {
                if (other.holds) other.connection.answer(Displaced{});
                other.holds = false;
            }
            client.holds = true;
            holder_ = inquiry.holder;
            abandon_at_.reset();
        }

        client.connection.answer(
            JobFacts{.ticket = {launch_.view, launch_.cluster, launch_.addresses, launch_.secret},
                     .variables = job_environment_.variables(),
                     .environment = job_environment_.environment(),
                     .detach_grace = launch_.rules.detach_grace,
                     .level = ServerLevel::task_options,
                     .mpi_default = launch_.rules.mpi_default});
    }

    void describe_step(Client& client, int step) const {
        const auto grant = allocator_.grant_of(step);
        if (!grant) fail(Code::no_such_job, formatted("the job has no running step {}", step));
        client.connection.answer(*grant);
    }

    // Empty if the step has no shepherd on this node.
    std::string token_of(int step) const {
        const auto found = std::ranges::find_if(
            shepherds_, [&](const auto& entry) { return entry.second.number == step; });
        return found == shepherds_.end() ? "" : found->first;
    }

    void reserve(Client& client, const StepRequest& step_request) {
        if (client.step) release_step(*client.step);
        client.step.reset();

        client.waiting = step_request;
        const bool granted = try_to_grant(client);
        if (granted) return;
        if (step_request.wants_number_now) client.number = allocator_.take_number();
        client.connection.answer(
            Blocked{.reason = allocator_.blockers_of(step_request.needs), .step = client.number});
    }

    bool try_to_grant(Client& client) {
        if (!client.waiting) return false;
        const bool of_session = client.waiting->of_session;
        const auto grant = of_session && session_grant_
                               ? session_grant_
                               : allocator_.reserve(client.waiting->needs, client.number);
        if (!grant) return false;

        if (!grant->repeated) running_steps_.begin(*client.waiting, *grant);
        if (of_session) session_grant_ = Grant{grant->step, grant->nodes, true};
        client.step = grant->step;
        client.waiting.reset();
        client.number.reset();
        client.connection.answer(*grant);
        return true;
    }

    void drop_closed_clients() {
        bool freed = false;
        clients_.remove_if([&](const Client& client) {
            if (client.connection.open()) return false;
            if (client.holds) start_grace();
            if (client.step && !(session_grant_ && session_grant_->step == client.step)) {
                release_step(*client.step);
                freed = true;
            }
            return true;
        });

        if (!freed) return;
        for (Client& client : clients_) try_to_grant(client);
    }

    // The signal goes to the step's client, which passes it on to every node.
    void signal_step(Client& asker, const StepSignal& signal) {
        for (Client& client : clients_) {
            if (client.step != signal.step) continue;
            client.connection.answer(signal);
            asker.connection.answer(Connected{});
            return;
        }
        fail(Code::no_such_job, formatted("the job has no running step {}", signal.step));
    }

    void start_step(Client& client, const Start& start) {
        const bool of_session = start.step == kSessionStep;
        if (start.again || (of_session && session_begun_)) {
            hand_over(client, start.step,
                      Start{.client = start.client, .terminal = start.terminal});
            return;
        }
        if (of_session) session_begun_ = true;

        auto ends = make_socket_pair(true);
        const char* name = start.work.remote_shell ? kShellShepherdName : kStepShepherdName;
        const pid_t child = fork_to_run(name, {client.connection.fd(), ends.second.get()}, [&] {
            run_shepherd(job_environment_, start, std::move(client.connection),
                         std::move(ends.second));
            return 0;
        });
        set_nonblocking(ends.first);
        shepherds_[start.step] = {child, std::move(ends.first), start.work.number};
        client.connection = {};
    }

    void hand_over(Client& client, const std::string& step, const Call& call) {
        const auto found = shepherds_.find(step);
        if (found == shepherds_.end() || !send_fd_message(found->second.socket, encode(call),
                                                          duplicate(client.connection.fd()))) {
            fail(Code::job_finished, "the step has ended");
        }
        client.connection = {};
    }

    void connect_port(Client& client, int port) {
        fork_to_run(kPortName, {client.connection.fd()}, [&] {
            serve_port(launch_, port, std::move(client.connection));
            return 0;
        });
        client.connection = {};
    }

    const JobEnvironment& job_environment_;
    const Launch& launch_;
    const Fd& step_socket_;
    Connection supervisor_;
    Fd children_ = catch_signals({SIGCHLD});
    std::list<Client> clients_;
    std::map<std::string, ShepherdProcess> shepherds_;  // by step

    StepAllocator allocator_;
    RunningSteps running_steps_;
    std::optional<Grant> session_grant_;
    bool session_begun_ = false;
    std::string holder_;  // the token of the client that last held the session
    std::optional<Deadline> abandon_at_;
};

}  // namespace

void run_step_server(const JobEnvironment& job_environment, const Fd& step_socket, Fd supervisor) {
    StepServer(job_environment, step_socket, std::move(supervisor)).run();
}

}  // namespace berth::steps
