#include "os/process.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>

#include "base/error.h"
#include "base/format.h"
#include "base/units.h"
#include "os/fd.h"
#include "os/files.h"

namespace berth {
namespace {

std::vector<char*> c_strings(Strings& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (auto& string : strings) pointers.push_back(string.data());
    pointers.push_back(nullptr);
    return pointers;
}

// False on a kernel before 5.9.
bool close_ranges(int first, std::vector<int> kept) {
    std::ranges::sort(kept);
    for (const int fd : kept) {
        if (fd > first && syscall(SYS_close_range, first, fd - 1, 0) != 0) return false;
        first = std::max(first, fd + 1);
    }
    return syscall(SYS_close_range, first, INT_MAX, 0) == 0;
}

}  // namespace

pid_t spawn(const Strings& words, const SpawnOptions& options) {
    // Copies above every target number, so that no dup2 overwrites a later one's source.
    std::map<int, Fd> sources;
    for (const auto& [target, source] : options.descriptors) {
        sources[target] =
            Fd(fcntl(source, F_DUPFD_CLOEXEC, options.descriptors.rbegin()->first + 1));
        if (!sources[target]) fail_errno("start", words.front());
    }
    Strings arguments = words;
    const std::vector<char*> argv = c_strings(arguments);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const auto& [target, source] : sources) {
        posix_spawn_file_actions_adddup2(&actions, source.get(), target);
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const int session = options.own_session ? POSIX_SPAWN_SETSID : 0;
    posix_spawnattr_setflags(
        &attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | session));

    pid_t child = 0;
    const int status =
        posix_spawnp(&child, argv.front(), &actions, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = status;
    if (status != 0) fail_errno("start", words.front());
    return child;
}

ExitStatus wait_for(pid_t child) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) fail_errno("wait for a process");
    return ExitStatus::from_wait(status);
}

int execute(const std::string& program, const Strings& words, const Environment& environment) {
    Strings arguments = words;
    Strings variables = assignments(environment);
    execvpe(program.c_str(), c_strings(arguments).data(), c_strings(variables).data());
    return errno;
}

std::int64_t soft_limit(int resource) {
    rlimit limit{};
    getrlimit(static_cast<decltype(RLIMIT_AS)>(resource), &limit);
    return static_cast<std::int64_t>(limit.rlim_cur);
}

void set_soft_limit(int resource, std::int64_t value) {
    const auto which = static_cast<decltype(RLIMIT_AS)>(resource);
    rlimit limit{};
    getrlimit(which, &limit);
    limit.rlim_cur = std::min(static_cast<rlim_t>(value), limit.rlim_max);
    setrlimit(which, &limit);
}

std::string adjustable_settings() {
    constexpr int kIoPriorityOfProcess = 1;  // IOPRIO_WHO_PROCESS, which libc does not declare
    std::string settings =
        formatted("{} {} {} {}", getpriority(PRIO_PROCESS, 0), sched_getscheduler(0),
                  syscall(SYS_ioprio_get, kIoPriorityOfProcess, 0),
                  try_read_file("/proc/self/oom_score_adj").value_or(""));
    for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
        rlimit limit{};
        getrlimit(resource, &limit);
        settings += formatted(" {}:{}", limit.rlim_cur, limit.rlim_max);
    }

    cpu_set_t cpus{};
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu)
        settings += CPU_ISSET(cpu, &cpus) ? '1' : '0';
    return settings;
}

void close_descriptors_from(int first, std::initializer_list<int> except) {
    if (close_ranges(first, except)) return;
    for (const auto& name : list_folder("/proc/self/fd")) {
        const auto fd = static_cast<int>(to_number(name).value_or(-1));
        if (fd >= first && std::ranges::find(except, fd) == except.end()) close(fd);
    }
}

pid_t fork_to_run(const char* name, std::initializer_list<int> kept,
                  const std::function<int()>& body) {
    const pid_t child = fork();
    if (child < 0) fail_errno("start a process");
    if (child > 0) return child;
    try {
        prctl(PR_SET_NAME, name);
        close_descriptors_from(STDERR_FILENO + 1, kept);
        _exit(body());
    } catch (const std::exception&) {
        _exit(1);
    }
}

void fill_standard_streams() {
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
    }
}

}  // namespace berth
