#include "daemon/agent_server.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "daemon/log.h"
#include "wire/codec.h"
#include "wire/socket.h"

namespace berth {
namespace {

constexpr Millis kReconnectPause{50};
constexpr Millis kTick{1000};
constexpr Millis kSweepPause{5};
constexpr Seconds kSweepPatience{5};

}  // namespace

AgentServer::AgentServer(Home home, const std::string& node, Probe& probe, Loop& loop)
    : home_(std::move(home)),
      probe_(probe),
      loop_(loop),
      spool_(home_.spool(node)),
      agent_(node, spool_.identity(), *this) {
    ignore_signal(SIGCHLD);  // supervisors are watched through their sockets, and need no reaping
    for (const AttemptId attempt : spool_.attempts()) {
        agent_.adopt(attempt);
        look_for_supervisor(attempt);
    }
    loop_.post([this] {
        connect_to_controller();
        tick();
    });
}

void AgentServer::connect_to_controller() {
    const auto try_later = [this] {
        loop_.after(kReconnectPause, [this] { connect_to_controller(); });
    };
    controller_.reset();
    Fd socket = connect_to(home_.agent_socket());
    if (!socket) return try_later();
    controller_ =
        loop_.open(std::move(socket), {.on_message =
                                           [this](const LinkPtr&, std::string_view message) {
                                               agent_.ordered(decode<Order>(message), now());
                                           },
                                       .on_close = [try_later](const LinkPtr&) { try_later(); }});
    agent_.controller_connected();
}

void AgentServer::send_to_controller(const NodeMessage& message) {
    if (controller_) controller_->send(encode(message));
}

// The socket is made and connected here and then handed over, so there is no moment at which a
// supervisor exists that a later agent could not find.
void AgentServer::start_supervisor(const Launch& launch) {
    const AttemptId attempt = attempt_of(launch.view.job);
    const Fd listener = listen_at(spool_.socket(attempt));
    Fd socket = connect_to(spool_.socket(attempt));
    const Fd orders(memfd_create("launch", MFD_CLOEXEC));
    if (!socket || !orders || !write_all(orders.get(), encode(launch)) ||
        lseek(orders.get(), 0, SEEK_SET) != 0) {
        fail_errno("prepare the job's supervisor");
    }
    spawn({supervisor_program_, home_.root()},
          {.descriptors = {{kLaunchFd, orders.get()}, {kListenerFd, listener.get()}},
           .own_session = true});
    attach(attempt, std::move(socket));
}

void AgentServer::attach(AttemptId attempt, Fd socket) {
    supervisors_[attempt] =
        loop_.open(std::move(socket),
                   {.on_message =
                        [this](const LinkPtr&, std::string_view message) {
                            agent_.supervisor_reported(decode<Report>(message));
                        },
                    .on_close = [this, attempt](const LinkPtr&) { look_for_supervisor(attempt); }});
}

void AgentServer::look_for_supervisor(AttemptId attempt) {
    supervisors_.erase(attempt);
    if (Fd socket = connect_to(spool_.socket(attempt))) return attach(attempt, std::move(socket));
    // Any other error, such as running out of descriptors, says nothing about the supervisor.
    if (errno != ECONNREFUSED && errno != ENOENT)
        return loop_.after(kTick, [=, this] { look_for_supervisor(attempt); });
    agent_.supervisor_gone(attempt, spool_.read_claim(attempt), now());
}

void AgentServer::send_to_supervisor(AttemptId attempt, const Order& order) {
    if (const auto found = supervisors_.find(attempt); found != supervisors_.end())
        found->second->send(encode(order));
}

void AgentServer::kill_leftovers(AttemptId attempt) {
    log_warning(formatted("job {} has lost its supervisor", attempt.job));
    const std::string mark = spool_.folder(attempt);
    for (const Deadline deadline(kSweepPatience); !deadline.passed(); pause_for(kSweepPause)) {
        const auto processes = processes_marked(mark);
        if (processes.empty()) return;
        for (const ProcessInfo& process : processes) kill(process.pid, SIGKILL);
    }
    log_warning(formatted("some processes of job {} do not die", attempt.job));
}

void AgentServer::discard(AttemptId attempt) {
    if (const auto link = supervisors_.extract(attempt)) link.mapped()->close();
    spool_.discard(attempt);
}

void AgentServer::tick() {
    agent_.tick(now());
    loop_.after(kTick, [this] { tick(); });
}

}  // namespace berth
