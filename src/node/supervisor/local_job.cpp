#include "node/supervisor/local_job.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "os/clock.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "steps/io/poller.h"

namespace berth::node {
namespace {

std::chrono::microseconds duration_of(const timeval& time) {
    return Seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

// Such as a removal that is still going on, or what an epilog has left running.
bool has_living_children() {
    for (;;) {
        const pid_t child = waitpid(-1, nullptr, WNOHANG);
        if (child <= 0) return child == 0;
    }
}

}  // namespace

LocalJob::LocalJob(Launch launch, Home home, Fd listener, EmulatedHost& emulated_host)
    : launch_(std::move(launch)),
      home_(std::move(home)),
      listener_(std::move(listener)),
      emulated_host_(emulated_host),
      spool_(home_.spool(launch_.node_allocation().node),
             home_.spool_links(launch_.node_allocation().node)),
      attempt_(attempt_of(launch_.view.job)),
      surroundings_{.job_folder = spool_.folder(attempt_), .drop_ins = Installation().drop_ins()},
      signals_(catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP})),
      supervisor_(launch_, spool_, *this, clock_) {}

LocalJob::Afterwards LocalJob::run() {
    constexpr Seconds kSlowPreparation{1};
    const Stopwatch preparation;
    supervisor_.prepare();
    // A prolog or a file system may be slow, and heartbeats or a Stop may have come meanwhile.
    if (supervisor_.has_run_prolog() || preparation.elapsed() > kSlowPreparation) accept_agents();
    supervisor_.start();

    while (!supervisor_.is_done()) wait_for_events();
    supervisor_.sync();

    // What the next job's prolog leaves running must not come to this process.
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    const bool is_clean = !is_shutting_down_ && !has_living_children();
    return is_clean ? Afterwards::take_another_job : Afterwards::exit;
}

void LocalJob::wait_for_events() {
    steps::Poller poller;
    poller.wake_by(Deadline(supervisor_.time_to_sleep()));
    for (const int fd : {agent_.fd(), script_.fd(), step_server_.fd(), signals_.get()})
        poller.when_readable(fd, [] {});
    poller.when_readable(listener_.get(), [this] { accept_agents(); });
    if (step_server_pid_ == 0)
        poller.when_readable(step_socket_.get(), [this] { accept_step_client(); });
    poller.wait();

    read_script();
    read_step_server();
    while (const int number = next_signal(signals_)) {
        if (number == SIGCHLD) continue;
        is_shutting_down_ = true;
        supervisor_.on_shutdown();
    }
    reap();
    read_agent();
    supervisor_.check_time();
    // A part with no script may have no child, so no SIGCHLD would follow a Stop.
    if (launch_.part > 0) reap();
}

// A node has one agent at a time, so each connection replaces the one before.
void LocalJob::accept_agents() {
    pollfd waiting{.fd = listener_.get(), .events = POLLIN};
    while (poll(&waiting, 1, 0) > 0) {
        agent_ = Channel(accept_from(listener_));
        if (!agent_.open()) return;
        read_agent();
        supervisor_.on_agent_connected();
    }
}

// A batch job's step server starts only when a first step needs it.
void LocalJob::accept_step_client() {
    try {
        if (step_socket_) start_step_server();
    } catch (const Failure&) {
        accept_from(step_socket_);  // and close it, so that the client does not wait for ever
    }
}

void LocalJob::read_agent() {
    try {
        while (const auto message = agent_.receive(Millis{0}))
            supervisor_.on_order(decode<Order>(*message));
    } catch (const Failure&) {
        // An order that only a newer release understands must not end the job.
        agent_ = {};
    }
}

void LocalJob::read_script() {
    while (const auto message = script_.receive(Millis{0}))
        supervisor_.on_script_report(decode<Report>(*message));
}

void LocalJob::read_step_server() {
    while (const auto message = step_server_.receive(Millis{0})) {
        const auto report = decode<Report>(*message);
        for (const StepRecord& step : report.steps) supervisor_.on_step(step);
        const bool stands_for_script = step_server_pid_ == surroundings_.script_pid;
        if (!report.outcome || !stands_for_script || !step_socket_) continue;
        if (report.launch_fault) {
            supervisor_.on_script_report(report);
        } else {
            supervisor_.on_session_end(*report.outcome);
        }
    }
}

void LocalJob::reap() {
    if (supervisor_.has_finished()) return;
    for (;;) {
        int status = 0;
        rusage usage{};
        const pid_t child = wait4(-1, &status, WNOHANG, &usage);
        if (child <= 0) {
            has_children_ = child == 0;
            break;
        }
        reaped_cpu_time_ += duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
        largest_reaped_kib_ = std::max<std::int64_t>(largest_reaped_kib_, usage.ru_maxrss);
        on_child_exit(child, ExitStatus::from_wait(status));
    }
    supervisor_.check_processes();
}

void LocalJob::on_child_exit(pid_t child, ExitStatus status) {
    if (child == step_server_pid_) {
        read_step_server();
        step_server_pid_ = 0;
        // Turn the waiting client away, or a step server that cannot start is tried for ever.
        if (step_socket_) accept_from(step_socket_);
    }
    if (child == stage_out_pid_) supervisor_.on_stage_out_exit(status);
    if (child == surroundings_.script_pid) {
        read_script();
        supervisor_.on_script_exit(status);
    }
}

}  // namespace berth::node
