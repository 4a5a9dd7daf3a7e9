#include "node/supervisor/supervisor.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interface.h"
#include "node/supervisor/signalling.h"
#include "os/process_tree.h"
#include "os/signals.h"
#include "protocol/codec/codec.h"
#include "steps/io/poller.h"

namespace berth::node {
namespace {

// Time for helpers such as `tee` to finish by themselves once the script has, and then to obey
// TERM.
constexpr Millis kLinger{200};
// A large job takes seconds to give its memory back. Past this, what is left is fenced off.
constexpr Seconds kKillTimeout{10};
// Nothing wakes us when a lease runs out or the kernel kills a process for its memory.
constexpr Millis kLongestSleep{1000};

}  // namespace

Supervisor::Supervisor(Launch launch, Home home, Fd listener)
    : launch_(std::move(launch)),
      home_(std::move(home)),
      listener_(std::move(listener)),
      spool_(home_.spool(launch_.node_allocation().node)),
      report_{.attempt = attempt_of(launch_.view.job)},
      surroundings_{.job_folder = spool_.folder(report_.attempt),
                    .drop_ins = Installation().drop_ins()},
      claim_(spool_, report_.attempt),
      signals_(catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP})) {}

void Supervisor::run() {
    report_.ready = prepare();
    try {
        if (report_.ready) begin();
    } catch (const Failure& failure) {
        outcome_ = {.cause = Cause::launch_failed, .detail = failure.what()};
        report_.ready = false;
    }
    if (!report_.ready) finish(false);
    while (!recorded_ || report_.stuck) wait_for_events();
    claim_.sync();
}

void Supervisor::wait_for_events() {
    steps::Poller poller;
    for (const auto& deadline : {limit_, warning_, next_step_, next_sample_})
        poller.wake_by(deadline);
    poller.wake_by(Deadline(kLongestSleep));
    for (const int fd : {agent_.fd(), script_.fd(), step_server_.fd(), signals_.get()})
        poller.when_readable(fd, [] {});
    poller.when_readable(listener_.get(), [this] { accept_agents(); });
    if (step_server_pid_ == 0)
        poller.when_readable(step_socket_.get(), [this] { accept_step_client(); });
    poller.wait();

    hear_script();
    hear_step_server();
    while (const int number = next_signal(signals_)) {
        if (number == SIGCHLD) continue;
        if (!stopping_) outcome_.detail = "its supervisor was told to stop, as at a shutdown";
        stop(Cause::lost, launch_.view.spec().stopping.on_cancel);
    }
    reap();
    hear_agent();
    keep_time();
    if (launch_.part > 0) reap();  // with no child, no signal would say that all is over
}

// Each is a successor of the one before.
void Supervisor::accept_agents() {
    for (pollfd waiting{listener_.get(), POLLIN}; poll(&waiting, 1, 0) > 0;) {
        agent_ = Channel(accept_from(listener_));
        if (!agent_.open()) return;
        hear_agent();
        if (has_news()) agent_.send(encode(report_));
    }
}

bool Supervisor::has_news() const {
    return (report_.ready && !runs_script()) || report_.logs || report_.outcome;
}

void Supervisor::hear_script() {
    while (const auto message = script_.receive(Millis{0})) {
        const auto report = decode<Report>(*message);
        if (report.outcome) {
            outcome_ = {.cause = Cause::launch_failed, .detail = report.outcome->detail};
        } else {
            report_.logs = report.logs;
            publish();
        }
    }
}

void Supervisor::accept_step_client() {
    try {
        if (step_socket_) start_step_server();
    } catch (const Failure&) {
        accept_from(step_socket_);  // and close it, so that the caller does not wait for ever
    }
}

void Supervisor::hear_step_server() {
    while (const auto message = step_server_.receive(Millis{0})) {
        const auto said = decode<Report>(*message).outcome;
        if (!said || step_server_pid_ != surroundings_.script_pid || stopping_ || !step_socket_)
            continue;
        outcome_.detail = said->detail;
        outcome_.status = said->status;
        if (said->cause == Cause::launch_failed) outcome_.cause = said->cause;
        if (said->cause == Cause::cancelled)
            stop(said->cause, launch_.view.spec().stopping.on_cancel);
        close_step_socket({});
    }
}

void Supervisor::close_step_socket(steps::JobEnding ending) {
    if (!std::exchange(step_socket_, {})) return;
    unlink(spool_.secret(report_.attempt).c_str());
    step_server_.send(encode(steps::Answer(ending)));
}

void Supervisor::hear_agent() {
    const Overloaded obey{
        [&](const Stop& order) {
            requeued_ = order.requeued;
            stop(Cause::cancelled, launch_.view.spec().stopping.on_cancel);
        },
        [&](const Adjust& wanted) { adjust(wanted); },
        [&](const Signal& signal) {
            signal_job(cgroup_, surroundings_.script_pid, signal.number, signal.target);
        },
        [&](const Heartbeat& heartbeat) {
            // After a gap the controller may have given the job up, whatever follows.
            Millis& last = launch_.last_contact;
            if (heartbeat.sent > last && heartbeat.sent <= last + launch_.rules.lease)
                last = heartbeat.sent;
        },
        [](const auto&) {},
    };
    try {
        while (const auto message = agent_.receive(Millis{0}))
            std::visit(obey, decode<Order>(*message));
    } catch (const Failure&) {
        // An order from a newer agent must not end the job.
        agent_ = {};
    }
}

// One that comes before the job has begun is sent again once it has.
void Supervisor::adjust(const Adjust& wanted) {
    if (!running_for_ || stopping_ || script_ended_) return;
    if (wanted.time_limit != launch_.view.spec().time_limit) {
        auto changed = std::make_shared<Submission>(*launch_.view.submission);
        changed->spec.time_limit = wanted.time_limit;
        launch_.view.submission = changed;
        set_time_limit();
    }
    if (std::exchange(suspended_, wanted.suspended) || wanted.suspended)
        suspend_job(cgroup_, suspended_);
    if (has_news()) pass_on(wanted.notice);
}

bool Supervisor::lease_has_run_out() const {
    const Seconds lease = launch_.rules.lease;
    return lease > Seconds{0} && time_since_boot() > launch_.last_contact + lease;
}

void Supervisor::keep_time() {
    const Stopping& stopping = launch_.view.spec().stopping;
    if (take_if_passed(warning_) && stopping.warning) {
        signal_job(cgroup_, surroundings_.script_pid, stopping.warning->signal,
                   stopping.warning->target);
        if (stopping.warning->target != SignalTarget::script)
            step_server_.send(encode(steps::Answer(steps::LimitWarning{stopping.warning->signal})));
    }
    if (take_if_passed(next_sample_)) take_sample();
    if (take_if_passed(limit_)) stop(Cause::time_limit, stopping.on_time_limit);
    if (!stopping_ && cgroup_.ran_out_of_memory()) stop(Cause::out_of_memory, {SIGTERM});
    // With no grace: the job may be started elsewhere in a moment.
    if (lease_has_run_out() && !killing_until_ && !report_.outcome) {
        if (!stopping_ && !script_ended_) {
            outcome_ = {.cause = Cause::lost,
                        .detail = "its node was out of contact for longer than its lease"};
        }
        stopping_ = true;
        next_signals_.clear();
        escalate();
    }
    if (take_if_passed(next_step_)) report_.outcome ? publish() : escalate();
}

void Supervisor::reap() {
    if (report_.outcome && !report_.stuck) return;
    const bool was_running = !script_ended_;
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child == step_server_pid_) {
            hear_step_server();
            step_server_pid_ = 0;
            if (step_socket_)
                accept_from(step_socket_);  // or a desk that cannot start would be tried for ever
        }
        if (child != surroundings_.script_pid) continue;
        hear_script();
        if (runs_script() || status != 0) outcome_.status = ExitStatus::from_wait(status);
        script_ended_ = true;
        close_step_socket({});
    }
    // What a prolog left running is not the job's, and is no child of ours.
    if (child < 0 && (script_ended_ || stopping_) && cgroup_.members().empty())
        return finish(false);
    if (killing_until_ && killing_until_->passed() && !report_.stuck) return finish(true);
    if (!was_running || !script_ended_ || killing_until_) return;
    if (!stopping_) {
        next_signals_ = {SIGTERM};
        next_step_ = Deadline(kLinger);
    } else if (runs_script() && !next_signals_.empty()) {
        escalate();  // what is left has ignored a signal that ended the script
    }
}

void Supervisor::stop(Cause cause, const std::vector<int>& signals) {
    if (stopping_ || script_ended_ || report_.outcome) return;
    stopping_ = true;
    outcome_.cause = cause;
    warning_.reset();
    next_signals_.assign(signals.begin(), signals.end());
    write_notice();
    // A cancellation reaches every node by itself.
    close_step_socket({cause, cause == Cause::cancelled || signals.empty() ? 0 : signals.front()});
    escalate();
}

void Supervisor::escalate() {
    if (next_signals_.empty()) {
        kill_job(cgroup_, !killing_until_);
        if (!killing_until_) killing_until_ = Deadline(kKillTimeout);
        next_step_ = Deadline(kLinger);
        return;
    }
    ask_job_to_end(cgroup_, next_signals_.front());
    next_signals_.pop_front();
    next_step_ = Deadline(stopping_ ? Millis(launch_.view.spec().stopping.grace) : kLinger);
}

// A job that is stuck comes here twice: to give its outcome, and when its last process has gone.
void Supervisor::finish(bool stuck) {
    if (!report_.outcome) {
        rusage usage{};
        getrusage(RUSAGE_CHILDREN, &usage);
        outcome_.at = now();
        outcome_.cpu_time = cpu_time_of(usage);
        outcome_.peak_memory = cgroup_.peak_memory();
        if (outcome_.peak_memory == 0)
            outcome_.peak_memory =
                std::max((usage.ru_maxrss + 1023) / 1024, report_.usage.peak_memory);
        if (outcome_.cause == Cause::exited && cgroup_.ran_out_of_memory()) {
            outcome_.cause = Cause::out_of_memory;
            write_notice();
        }
        if (stuck && outcome_.cause == Cause::lost) outcome_.cause = Cause::unaccounted;
        report_.outcome = outcome_;
        close_step_socket({outcome_.cause});
        head_port_ = {};
        write_report();
        clear_away();
    }
    report_.stuck.reset();
    if (stuck) {
        NodeAllocation& held =
            report_.stuck.emplace(NodeAllocation{.threads = launch_.node_allocation().threads});
        for (const Gpu& gpu : launch_.node_allocation().gpus)
            held.gpus.push_back({.uuid = gpu.uuid});
    } else {
        cgroup_.remove();
    }
    publish();
}

void Supervisor::publish() {
    const bool written = claim_.write(report_);
    // The agent's connection may still be waiting to be accepted; it then reads the claim.
    agent_.send(encode(report_));
    if (!report_.outcome) return;
    recorded_ = written || !spool_.has_claim(report_.attempt);
    next_step_ = recorded_ ? std::nullopt : std::optional(Deadline(Seconds{1}));
}

}  // namespace berth::node
