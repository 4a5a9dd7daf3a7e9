#include "node/supervisor/signalling.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <set>

#include "base/format.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/process_tree.h"
#include "steps/server/names.h"

namespace berth::node {
namespace {

// Signals the processes that are in the job's cgroups but not below the supervisor.
void signal_outsiders(const JobCgroup& cgroup, const std::vector<ProcessInfo>& own, int number) {
    const std::vector<pid_t> members = cgroup.members();
    std::set<pid_t> outsiders(members.begin(), members.end());
    for (const ProcessInfo& process : own) outsiders.erase(process.pid);
    for (const pid_t pid : outsiders) kill(pid, number);
}

// These pass a signal on to their tasks, which would then get it twice. `starter` is Apptainer's.
bool passes_signals_on(std::string_view name) {
    constexpr std::array kLaunchers{"srun",    "mpirun", "mpiexec", "orterun", "orted",
                                    "prterun", "prted",  "hydra_",  "starter"};
    return std::ranges::any_of(kLaunchers, [&](const char* one) { return name.starts_with(one); });
}

// Node.js answers SIGUSR1 by opening its debugger to every user of the node. Only the link's text
// is read, so no path of the user's is touched.
bool would_open_debugger(pid_t pid, int number) {
    if (number != SIGUSR1) return false;
    std::string program(PATH_MAX, '\0');
    const ssize_t length =
        readlink(formatted("/proc/{}/exe", pid).c_str(), program.data(), program.size());
    program.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
    return program.ends_with("/node") || program.ends_with("/nodejs");
}

}  // namespace

bool job_has_handler(int number) {
    return std::ranges::any_of(descendants_of(getpid()), [&](const ProcessInfo& process) {
        return !steps::is_helper(process.name) && has_handler(process.pid, number);
    });
}

bool signal_job_handlers(int number) {
    bool has_signalled = false;
    std::set<pid_t> in_ssh_sessions;
    for (const ProcessInfo& process : descendants_of(getpid())) {
        if (process.name.starts_with("sshd") || in_ssh_sessions.contains(process.parent)) {
            in_ssh_sessions.insert(process.pid);
            continue;
        }
        if (steps::is_helper(process.name) || passes_signals_on(process.name) ||
            !has_handler(process.pid, number) || would_open_debugger(process.pid, number))
            continue;
        if (kill(process.pid, number) == 0) has_signalled = true;
    }
    return has_signalled;
}

void signal_job(const JobCgroup& cgroup, pid_t script, int number, SignalTarget target) {
    const std::vector<ProcessInfo> processes = descendants_of(getpid());
    std::set<pid_t> in_steps;
    for (const ProcessInfo& process : processes) {
        if (process.name == steps::kStepShepherdName || in_steps.contains(process.parent))
            in_steps.insert(process.pid);
        bool wanted = number == SIGCONT || !steps::is_helper(process.name);
        if (target == SignalTarget::script)
            wanted = process.pid == script && process.name != steps::kStepServerName;
        if (target == SignalTarget::steps) wanted = wanted && in_steps.contains(process.pid);
        if (wanted) kill(process.pid, number);
    }
    if (target == SignalTarget::everything) signal_outsiders(cgroup, processes, number);
}

void ask_job_to_end(const JobCgroup& cgroup, int number) {
    freeze_descendants_of(getpid());
    signal_job(cgroup, 0, number, SignalTarget::everything);
    signal_job(cgroup, 0, SIGCONT, SignalTarget::everything);
}

void suspend_job(const JobCgroup& cgroup, bool suspended) {
    if (!suspended) {
        signal_job(cgroup, 0, SIGCONT, SignalTarget::everything);
        return;
    }
    const std::vector<ProcessInfo> processes = freeze_descendants_of(getpid());
    signal_outsiders(cgroup, processes, SIGSTOP);
    for (const ProcessInfo& process : processes) {
        if (steps::is_helper(process.name)) kill(process.pid, SIGCONT);
    }
}

void kill_job(const JobCgroup& cgroup, bool spare_helpers) {
    const std::vector<ProcessInfo> processes = freeze_descendants_of(getpid());
    signal_outsiders(cgroup, processes, SIGKILL);
    for (const ProcessInfo& process : processes) {
        kill(process.pid, spare_helpers && steps::is_helper(process.name) ? SIGCONT : SIGKILL);
    }
}

bool kill_by_traces(const Traces& traces) {
    constexpr Seconds kTimeout{2};
    constexpr Millis kPause{5};
    const JobCgroup cgroup(traces.cgroups);
    for (const Deadline deadline(kTimeout); !deadline.passed(); pause_for(kPause)) {
        std::vector<pid_t> pids = cgroup.members();
        for (const ProcessInfo& process : processes_marked(traces.tmp_folder)) {
            // Anyone can put the mark on a process of their own.
            if (owner_of(process.pid) == traces.owner.uid) pids.push_back(process.pid);
        }
        if (pids.empty()) return true;
        for (const pid_t pid : pids) kill(pid, SIGKILL);
    }
    return false;
}

Fd start_watchdog(const Traces& traces) {
    Pipe lifeline = make_pipe();
    const pid_t child = fork();
    if (child == 0) {
        const pid_t watchdog = fork();
        if (watchdog != 0) _exit(watchdog < 0 ? 1 : 0);
        prctl(PR_SET_NAME, "berth-keeper");
        dup2(lifeline.read.get(), STDIN_FILENO);
        close_descriptors_from(3);
        read_some(STDIN_FILENO);
        _exit(kill_by_traces(traces) ? 0 : 1);
    }
    if (child < 0 || wait_for(child).shell_code() != 0)
        fail(Code::system, "cannot start the job's keeper");
    return std::move(lifeline.write);
}

}  // namespace berth::node
