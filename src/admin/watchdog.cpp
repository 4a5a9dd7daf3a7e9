#include "admin/watchdog.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <map>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "config/setup/membership.h"
#include "controller/standby/shared_folder.h"
#include "os/log.h"
#include "os/process.h"

namespace berth {
namespace {

// Longer than a standby takes between two statuses.
constexpr Millis kWatchdogRound{1000};
// For a leader that is reading the state. One sync of a large migration may take many seconds.
constexpr Seconds kLongestStallAtStart{30};

std::chrono::nanoseconds cpu_time_of(pid_t process) {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0) return {};
    return Seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

class StandbyWatch {
public:
    explicit StandbyWatch(const Membership& membership)
        : folder_(Home(membership.shared)), own_name_(membership.node) {}

    // Whether a standby that could lead has written its status since the last call.
    bool has_news() {
        bool is_any_alive = false;
        try {
            for (const controller::Registration& other : folder_.registrations()) {
                const auto status = folder_.status_of(other.name);
                if (other.name == own_name_ || !status) continue;
                std::int64_t& beat = beats_.try_emplace(other.name, status->beat).first->second;
                is_any_alive = is_any_alive || (beat != status->beat && status->problem.empty());
                beat = status->beat;
            }
        } catch (const Failure&) {
            return false;
        }
        return is_any_alive;
    }

private:
    controller::SharedFolder folder_;
    std::string own_name_;
    std::map<std::string, std::int64_t> beats_;
};

}  // namespace

std::shared_ptr<Fd> start_watchdog(const Home& home) {
    Pipe pipe = make_pipe();
    set_nonblocking(pipe.write);
    spawn({Installation().daemon(), "--home", home.root(), "watchdog"},
          {.descriptors = {{STDIN_FILENO, pipe.read.get()}}});
    return std::make_shared<Fd>(std::move(pipe.write));
}

// Each line on the pipe is the timeout in seconds, which a reload may change.
void tell_watchdog(const std::shared_ptr<Fd>& pipe, TaskLoop& loop,
                   const std::function<Seconds()>& timeout) {
    write_all(pipe->get(), formatted("{}\n", timeout().count()));
    loop.after(kWatchdogRound / 2, [pipe, &loop, timeout] { tell_watchdog(pipe, loop, timeout); });
}

void run_watchdog(const Home& home) {
    const pid_t leader = getppid();
    StandbyWatch standbys(Membership::stored_in(home));
    Millis timeout = kLongestStallAtStart;
    bool is_starting = true;
    auto cpu_time = cpu_time_of(leader);
    Millis silence{0};
    for (;;) {
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        const bool is_overdue = silence >= timeout;
        if (poll(&input, 1, is_overdue ? 0 : static_cast<int>(kWatchdogRound.count())) != 0) {
            const Strings lines = items(read_some(STDIN_FILENO), "\n");
            if (lines.empty()) return;
            timeout = Seconds{to_number(lines.back()).value_or(0)};
            is_starting = false;
            silence = {};
        } else if (is_starting && cpu_time_of(leader) != cpu_time) {
            cpu_time = cpu_time_of(leader);
            silence = {};
        } else if (is_overdue) {
            break;
        } else if (standbys.has_news()) {
            silence += kWatchdogRound;
        }
    }

    log_error(formatted("the controller has hung for {}; killing it, so that a standby takes over",
                        format_duration(std::chrono::floor<Seconds>(silence))));
    if (getppid() == leader) kill(leader, SIGKILL);
}

}  // namespace berth
