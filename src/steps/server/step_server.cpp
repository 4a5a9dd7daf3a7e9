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
#include "steps/server/shepherd.h"

namespace berth::steps {
namespace {

constexpr Millis kLastWords{100};

class StepServer {
public:
    StepServer(const JobEnvironment& job_environment, const Fd& step_socket, Fd supervisor)
        : job_environment_(job_environment),
          launch_(job_environment.launch()),
          step_socket_(step_socket),
          supervisor_(std::move(supervisor)),
          allocator_(launch_.view.job.attempt.allocation) {
        start_grace();
    }

    void run() {
        for (Poller poller; hear_supervisor(); poller.wait()) {
            for (Visitor& visitor : visitors_) hear(visitor);
            see_off_leavers();
            if (take_if_passed(abandon_at_)) {
                report({.cause = Cause::cancelled,
                        .detail = formatted("no client was attached to it for {}",
                                            format_duration(launch_.rules.detach_grace))});
            }
            watch(poller);
        }
        for (Visitor& visitor : visitors_) visitor.connection.flush(kLastWords);
    }

private:
    struct Visitor {
        Connection connection;
        bool holds = false;
        std::optional<StepRequest> waiting;
        std::optional<int> step;
    };

    void watch(Poller& poller) {
        poller.wake_by(abandon_at_);
        supervisor_.watch(poller);
        for (Visitor& visitor : visitors_) visitor.connection.watch(poller);
        poller.when_readable(step_socket_.get(), [this] { let_in(); });
        poller.when_readable(children_.get(), [this] { reap(); });
    }

    void let_in() {
        while (Fd socket = accept_from(step_socket_)) {
            const uid_t uid = peer_of(socket).uid;
            if (uid == geteuid() || uid == 0) visitors_.push_back({Connection(std::move(socket))});
        }
    }

    void reap() {
        while (next_signal(children_) != 0) {
        }
        for (pid_t child = 0; (child = waitpid(-1, nullptr, WNOHANG)) > 0;)
            std::erase_if(shepherds_,
                          [&](const auto& entry) { return entry.second.first == child; });
    }

    // False once the job is ending.
    bool hear_supervisor() {
        while (const auto news = supervisor_.next_answer()) {
            let_in();
            for (Visitor& visitor : visitors_) visitor.connection.answer(*news);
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

    void hear(Visitor& visitor) {
        const Overloaded serve{
            [&](const Inquiry& inquiry) { describe_job(visitor, inquiry); },
            [&](const StepRequest& step_request) { reserve(visitor, step_request); },
            [&](const Release& release) {
                if (visitor.holds) report({.status = release.status});
            },
            [&](const StepSignal& signal) { signal_step(visitor, signal); },
            [&](const Start& start) { start_step(visitor, start); },
            [&](const DisplayCall& call) { hand_over(visitor, call.step, call); },
            [&](const PortCall& call) { connect_port(visitor, call.port); },
            [](const auto&) {},
        };
        try {
            while (const auto call = visitor.connection.next_call()) std::visit(serve, *call);
        } catch (const Failure& failure) {
            std::exchange(visitor.connection, {}).answer(failure.error());
        }
    }

    void describe_job(Visitor& visitor, const Inquiry& inquiry) {
        if (!inquiry.holder.empty()) {
            if (inquiry.again && inquiry.holder != holder_)
                return visitor.connection.answer(Displaced{});
            for (Visitor& other : visitors_) {
                if (std::exchange(other.holds, false)) other.connection.answer(Displaced{});
            }
            visitor.holds = true;
            holder_ = inquiry.holder;
            abandon_at_.reset();
        }
        visitor.connection.answer(
            JobFacts{{launch_.view, launch_.cluster, launch_.addresses, launch_.secret},
                     job_environment_.variables(),
                     job_environment_.environment(),
                     launch_.rules.detach_grace});
    }

    void reserve(Visitor& visitor, const StepRequest& step_request) {
        if (const auto held = std::exchange(visitor.step, {})) allocator_.release(*held);
        visitor.waiting = step_request;
        if (!try_to_grant(visitor))
            visitor.connection.answer(Blocked{allocator_.blockers_of(step_request.needs)});
    }

    bool try_to_grant(Visitor& visitor) {
        if (!visitor.waiting) return false;
        const bool of_session = visitor.waiting->of_session;
        const auto grant = of_session && session_grant_
                               ? session_grant_
                               : allocator_.reserve(visitor.waiting->needs);
        if (!grant) return false;
        if (of_session) session_grant_ = Grant{grant->step, grant->nodes, true};
        visitor.step = grant->step;
        visitor.waiting.reset();
        visitor.connection.answer(*grant);
        return true;
    }

    void see_off_leavers() {
        bool freed = false;
        visitors_.remove_if([&](const Visitor& visitor) {
            if (visitor.connection.open()) return false;
            if (visitor.holds) start_grace();
            if (visitor.step && !(session_grant_ && session_grant_->step == visitor.step)) {
                allocator_.release(*visitor.step);
                freed = true;
            }
            return true;
        });
        if (!freed) return;
        for (Visitor& visitor : visitors_) try_to_grant(visitor);
    }

    // Its client passes it on to every node.
    void signal_step(Visitor& asker, const StepSignal& signal) {
        for (Visitor& visitor : visitors_) {
            if (visitor.step != signal.step) continue;
            visitor.connection.answer(signal);
            return asker.connection.answer(Connected{});
        }
        fail(Code::no_such_job, formatted("the job has no running step {}", signal.step));
    }

    void start_step(Visitor& visitor, const Start& start) {
        const bool of_session = start.step == kSessionStep;
        if (start.again || (of_session && std::exchange(session_begun_, true)))
            return hand_over(visitor, start.step,
                             Start{.client = start.client, .terminal = start.terminal});
        auto ends = make_socket_pair(true);
        const char* name = start.work.remote_shell ? kShellShepherdName : kStepShepherdName;
        const pid_t child = fork_to_run(name, {visitor.connection.fd(), ends.second.get()}, [&] {
            run_shepherd(job_environment_, start, std::move(visitor.connection),
                         std::move(ends.second));
            return 0;
        });
        set_nonblocking(ends.first);
        shepherds_[start.step] = {child, std::move(ends.first)};
        visitor.connection = {};
    }

    void hand_over(Visitor& visitor, const std::string& step, const Call& call) {
        const auto found = shepherds_.find(step);
        if (found == shepherds_.end() || !send_fd_message(found->second.second, encode(call),
                                                          duplicate(visitor.connection.fd()))) {
            fail(Code::job_finished, "the step has ended");
        }
        visitor.connection = {};
    }

    void connect_port(Visitor& visitor, int port) {
        fork_to_run(kPortName, {visitor.connection.fd()}, [&] {
            serve_port(launch_, port, std::move(visitor.connection));
            return 0;
        });
        visitor.connection = {};
    }

    const JobEnvironment& job_environment_;
    const Launch& launch_;
    const Fd& step_socket_;
    Connection supervisor_;
    Fd children_ = catch_signals({SIGCHLD});
    std::list<Visitor> visitors_;
    std::map<std::string, std::pair<pid_t, Fd>> shepherds_;  // by step

    StepAllocator allocator_;
    std::optional<Grant> session_grant_;
    bool session_begun_ = false;
    std::string holder_;
    std::optional<Deadline> abandon_at_;
};

}  // namespace

void run_step_server(const JobEnvironment& job_environment, const Fd& step_socket, Fd supervisor) {
    StepServer(job_environment, step_socket, std::move(supervisor)).run();
}

}  // namespace berth::steps
