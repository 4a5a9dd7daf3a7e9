#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/interface.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "supervisor/relay.h"
#include "supervisor/start.h"
#include "wire/codec.h"

namespace berth {
namespace {

// Time for helpers such as `tee` to finish by themselves once the script has, and then to obey
// TERM.
constexpr Millis kLinger{200};
constexpr Millis kKillRepeat{200};
constexpr Millis kLongestSleep{60'000};

Surroundings prepare_folder(const Launch& launch, const Home& home, const Spool& spool) {
    const Surroundings surroundings{.job_folder = spool.folder(attempt_of(launch.view.job)),
                                    .output_folder = home.output_folder()};
    make_folders(surroundings.job_folder);
    write_file(script_path(surroundings), launch.payload.script, 0700);
    return surroundings;
}

Millis to_millis(const timeval& time) { return Seconds{time.tv_sec} + Millis{time.tv_usec / 1000}; }

bool take_if_passed(std::optional<Deadline>& deadline) {
    if (!deadline || !deadline->passed()) return false;
    deadline.reset();
    return true;
}

}  // namespace

Supervisor::Supervisor(Launch launch, Home home, Fd listener)
    : launch_(std::move(launch)),
      home_(std::move(home)),
      listener_(std::move(listener)),
      spool_(home_.spool(launch_.view.job.allocation.at(0).node)),
      report_{.attempt = attempt_of(launch_.view.job)},
      surroundings_(prepare_folder(launch_, home_, spool_)),
      claim_(spool_, report_.attempt),
      signals_(catch_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP})) {}

void Supervisor::run() {
    try {
        start_script();
    } catch (const Failure& failure) {
        outcome_ = {.cause = Cause::launch_failed, .detail = failure.what()};
        finish();
    }
    while (!recorded_) wait_for_events();
    claim_.sync();
}

void Supervisor::start_script() {
    const JobSpec& spec = launch_.view.spec();
    // Orphans now come to us, so no double fork can leave the tree.
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_errno("adopt the job's processes");
    if (spec.program.private_tmp) {
        std::string folder = "/tmp/berth." + std::to_string(report_.attempt.job) + ".XXXXXX";
        if (mkdtemp(folder.data()) == nullptr) fail_errno("make the folder", folder);
        surroundings_.tmp_folder = folder;
    }
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        fail_errno("start the job");
    script_ = Channel(Fd(ends[0]));
    Channel to_supervisor{Fd(ends[1])};

    const pid_t child = fork();
    if (child < 0) fail_errno("start the job");
    surroundings_.script_pid = child == 0 ? getpid() : child;
    if (child == 0) {
        listener_ = {};
        become_script(launch_, surroundings_, home_, std::move(to_supervisor));
    }
    launch_.payload = {};
    if (!spec.time_limit) return;
    limit_ = Deadline(*spec.time_limit);
    if (spec.stopping.warning)
        warning_ = Deadline(*spec.time_limit - spec.stopping.warning->before_limit);
}

void Supervisor::wait_for_events() {
    Millis sleep = kLongestSleep;
    for (const auto& deadline : {limit_, warning_, next_step_}) {
        if (deadline) sleep = std::min(sleep, deadline->remaining());
    }
    std::array watched{pollfd{listener_.get(), POLLIN}, pollfd{agent_.fd(), POLLIN},
                       pollfd{script_.fd(), POLLIN}, pollfd{signals_.get(), POLLIN}};
    poll(watched.data(), watched.size(), static_cast<int>(sleep.count()));

    if (watched[0].revents != 0) {
        agent_ = Channel(Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
        if (report_.logs || report_.outcome) agent_.send(encode(report_));
    }
    hear_script();
    while (const int number = next_signal(signals_)) {
        if (number == SIGCHLD) continue;
        if (!stopping_) outcome_.detail = "its supervisor was told to stop, as at a shutdown";
        stop(Cause::lost, launch_.view.spec().stopping.on_cancel);
    }
    reap();
    hear_agent();
    keep_time();
}

void Supervisor::hear_script() {
    while (const auto message = script_.receive(Millis{0})) {
        const auto report = decode<Report>(*message);
        if (report.outcome) {
            outcome_ = *report.outcome;
        } else {
            report_.logs = report.logs;
            publish();
        }
    }
}

void Supervisor::hear_agent() {
    const Overloaded obey{
        [&](const Stop&) { stop(Cause::cancelled, launch_.view.spec().stopping.on_cancel); },
        [&](const Signal& signal) { send_signal(signal.number, signal.target); },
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

void Supervisor::keep_time() {
    const Stopping& stopping = launch_.view.spec().stopping;
    if (take_if_passed(warning_) && stopping.warning)
        send_signal(stopping.warning->signal, stopping.warning->target);
    if (take_if_passed(limit_)) stop(Cause::time_limit, stopping.on_time_limit);
    if (take_if_passed(next_step_)) report_.outcome ? publish() : escalate();
}

void Supervisor::reap() {
    if (report_.outcome) return;
    const bool was_running = !script_ended_;
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child != surroundings_.script_pid) continue;
        hear_script();
        outcome_.status = ExitStatus::from_wait(status);
        script_ended_ = true;
    }
    if (child < 0) return finish();  // no process is left
    if (!was_running || !script_ended_) return;
    if (!stopping_) {
        next_signals_ = {SIGTERM};
        next_step_ = Deadline(kLinger);
    } else if (!next_signals_.empty()) {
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
    escalate();
}

void Supervisor::escalate() {
    if (next_signals_.empty()) {
        // The relay is spared the first time, so that it can pass on the job's last words.
        for (const ProcessInfo& process : freeze_descendants_of(getpid())) {
            kill(process.pid, process.name == kRelayName && !killing_ ? SIGCONT : SIGKILL);
        }
        killing_ = true;
        next_step_ = Deadline(kKillRepeat);
        return;
    }
    freeze_descendants_of(getpid());
    send_signal(next_signals_.front(), SignalTarget::everything);
    send_signal(SIGCONT, SignalTarget::everything);
    next_signals_.pop_front();
    next_step_ = Deadline(stopping_ ? Millis(launch_.view.spec().stopping.grace) : kLinger);
}

void Supervisor::send_signal(int number, SignalTarget target) const {
    std::set<pid_t> launchers;
    for (const ProcessInfo& process : descendants_of(getpid())) {
        // A launcher would pass the signal on, and its tasks would get it twice.
        const bool is_launcher =
            process.name == kStepLauncherName && !launchers.contains(process.parent);
        if (is_launcher) launchers.insert(process.pid);
        bool wanted = number == SIGCONT || !is_launcher;
        if (target == SignalTarget::script) wanted = process.pid == surroundings_.script_pid;
        if (target == SignalTarget::steps) wanted = launchers.contains(process.parent);
        if (wanted) kill(process.pid, number);
    }
}

// In a child, so that a hung file system holds up the job's end for only a moment.
void Supervisor::write_notice() const {
    const std::string notice = ending_notice(launch_.view, outcome_.cause, now());
    if (!report_.logs || outcome_.cause == Cause::lost || notice.empty()) return;
    Pipe done = make_pipe();
    if (fork() == 0) {
        const LogFile& log =
            report_.logs->error.path.empty() ? report_.logs->output : report_.logs->error;
        write_all(Fd::try_open(log.path, O_WRONLY | O_APPEND | O_NONBLOCK).get(), notice);
        _exit(0);
    }
    done.write = {};
    pollfd ended{done.read.get(), POLLIN};
    poll(&ended, 1, static_cast<int>(kLinger.count()));
}

void Supervisor::finish() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    outcome_.at = now();
    outcome_.cpu_time = to_millis(usage.ru_utime) + to_millis(usage.ru_stime);
    outcome_.peak_memory = (usage.ru_maxrss + 1023) / 1024;
    if (!surroundings_.tmp_folder.empty()) remove_tree(surroundings_.tmp_folder);
    report_.outcome = outcome_;
    publish();
}

void Supervisor::publish() {
    const bool written = claim_.write(report_);
    // The agent's connection may still be waiting to be accepted; it then reads the claim.
    agent_.send(encode(report_));
    if (!report_.outcome) return;
    recorded_ = written || !exists(spool_.claim(report_.attempt));
    next_step_ = Deadline(Seconds{1});
}

}  // namespace berth
