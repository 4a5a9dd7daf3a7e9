#include "os/process_tree.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <numeric>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth {
namespace {

std::string proc_file(pid_t pid, std::string_view name) {
    return try_read_file(formatted("/proc/{}/{}", pid, name)).value_or("");
}

// A mark is kept as the limit on file locks, which every child inherits and Linux ignores.
rlim_t limit_for(std::string_view mark) { return stable_hash(mark) >> 1U; }

std::vector<ProcessInfo> live_processes() {
    std::vector<ProcessInfo> processes;
    for (const auto& entry : list_folder("/proc")) {
        const auto pid = static_cast<pid_t>(to_number(entry).value_or(0));
        if (auto process = pid == 0 ? std::nullopt : process_info(pid))
            processes.push_back(std::move(*process));
    }
    return processes;
}

// `found`, followed by everything below it.
std::vector<ProcessInfo> with_descendants(std::vector<ProcessInfo> found,
                                          const std::vector<ProcessInfo>& all) {
    std::multimap<pid_t, const ProcessInfo*> children;
    for (const auto& process : all) children.emplace(process.parent, &process);

    std::set<pid_t> seen;
    for (const auto& process : found) seen.insert(process.pid);
    for (std::size_t next = 0; next < found.size(); ++next) {
        for (auto [child, end] = children.equal_range(found[next].pid); child != end; ++child) {
            const bool is_new = seen.insert(child->second->pid).second;
            if (is_new) found.push_back(*child->second);
        }
    }
    return found;
}

// What the kernel lists as below `root`, parents first. Nothing if it keeps no such lists, or if
// there are so many threads, each with its own list, that reading all of /proc is quicker.
std::optional<std::vector<pid_t>> listed_family(pid_t root) {
    constexpr std::size_t kMostThreads = 256;
    if (!exists(formatted("/proc/{0}/task/{0}/children", root))) return std::nullopt;
    std::vector<pid_t> family{root};
    std::size_t threads = 0;
    for (std::size_t next = 0; next < family.size(); ++next) {
        const pid_t parent = family[next];
        for (const auto& thread : list_folder(formatted("/proc/{}/task", parent))) {
            ++threads;
            if (threads > kMostThreads) return std::nullopt;
            for (const auto& child : items(proc_file(parent, "task/" + thread + "/children"), " "))
                family.push_back(static_cast<pid_t>(to_number(child).value_or(0)));
        }
    }
    return family;
}

// The descendants of `root`, and perhaps others.
std::vector<ProcessInfo> processes_near(pid_t root) {
    const auto family = listed_family(root);
    if (!family) return live_processes();
    std::vector<ProcessInfo> processes;
    for (const pid_t pid : *family) {
        if (auto process = process_info(pid)) processes.push_back(std::move(*process));
    }
    // The lists can miss a process while another ends.
    return listed_family(root) == family ? processes : live_processes();
}

bool has_running_thread(pid_t pid) {
    return std::ranges::any_of(list_folder(formatted("/proc/{}/task", pid)), [&](const auto& id) {
        const std::string stat = proc_file(pid, "task/" + id + "/stat");
        const std::size_t close = stat.rfind(") ");
        return close != std::string::npos && stat[close + 2] == 'R';
    });
}

// `label` starts a line of /proc/PID/status that has a bit for each signal.
bool is_in_mask(const std::string& status, std::string_view label, int signal) {
    const std::size_t at = status.find(label);
    if (at == std::string::npos) return false;
    const auto mask = std::strtoull(&status[at + label.size()], nullptr, 16);
    return (mask & (1ULL << static_cast<unsigned>(signal - 1))) != 0;
}

}  // namespace

std::optional<ProcessInfo> process_info(pid_t pid) {
    constexpr std::size_t kTerminalField = 4;
    constexpr std::size_t kFirstTimeField = 11;
    constexpr std::size_t kThreadsField = 17;
    constexpr std::size_t kResidentField = 21;

    // "PID (NAME) STATE PARENT ...", where NAME may itself hold brackets and blanks.
    const std::string stat = proc_file(pid, "stat");
    const std::size_t open = stat.find('(');
    const std::size_t close = stat.rfind(") ");
    if (close == std::string::npos) return std::nullopt;
    const auto fields = split(std::string_view(stat).substr(close + 2), " ");
    if (fields.size() <= kResidentField) return std::nullopt;
    const auto number = [&](std::size_t field) { return to_number(fields[field]).value_or(0); };
    // A process whose main thread has ended looks like a zombie while its other threads run.
    if (fields[0] == "Z" && to_number(fields[kThreadsField]) <= 1) return std::nullopt;

    std::int64_t ticks = 0;
    for (std::size_t i = 0; i < 4; ++i) ticks += number(kFirstTimeField + i);
    return ProcessInfo{.pid = pid,
                       .parent = static_cast<pid_t>(number(1)),
                       .name = stat.substr(open + 1, close - open - 1),
                       .cpu_time = Millis{ticks * 1000 / sysconf(_SC_CLK_TCK)},
                       .resident_bytes = number(kResidentField) * sysconf(_SC_PAGESIZE),
                       .terminal = static_cast<dev_t>(number(kTerminalField))};
}

Millis cpu_time_of(const rusage& usage) {
    const auto millis = [](const timeval& time) {
        return Seconds{time.tv_sec} + Millis{time.tv_usec / 1000};
    };
    return millis(usage.ru_utime) + millis(usage.ru_stime);
}

std::vector<ProcessInfo> descendants_of(pid_t root) {
    auto found = with_descendants({{.pid = root}}, processes_near(root));
    found.erase(found.begin());
    return found;
}

std::vector<ProcessInfo> freeze_descendants_of(pid_t root) {
    constexpr int kMostRounds = 100;  // a process that may not be signalled can fork for ever
    const Deadline timeout(Seconds{1});
    std::set<pid_t> seen;
    for (int round = 0;; ++round) {
        const std::size_t before = seen.size();
        auto found = descendants_of(root);
        std::vector<pid_t> stopping;
        for (const ProcessInfo& process : found) {
            const bool is_new = seen.insert(process.pid).second;
            if (!is_new) continue;
            const bool is_signalled = kill(process.pid, SIGSTOP) == 0;
            if (is_signalled) stopping.push_back(process.pid);
        }
        if (seen.size() == before || round == kMostRounds) return found;

        // A fork that is under way is finished before the signal is taken.
        for (const pid_t pid : stopping) {
            while (has_running_thread(pid) && !timeout.passed()) pause_for(Millis{1});
        }
    }
}

std::int64_t output_position(const std::vector<ProcessInfo>& processes) {
    constexpr std::string_view kPosition = "pos:";
    // A set, since the processes that share an open file come and go.
    std::set<std::uint64_t> positions;
    for (const ProcessInfo& process : processes) {
        for (const char* stream : {"fdinfo/1", "fdinfo/2"}) {
            const std::string info = proc_file(process.pid, stream);
            if (info.starts_with(kPosition))
                positions.insert(std::strtoull(&info[kPosition.size()], nullptr, 10));
        }
    }
    return static_cast<std::int64_t>(
        std::accumulate(positions.begin(), positions.end(), std::uint64_t{0}));
}

void mark_own_process(std::string_view mark) {
    rlimit limit{};
    getrlimit(RLIMIT_LOCKS, &limit);
    limit.rlim_cur = limit_for(mark);
    setrlimit(RLIMIT_LOCKS, &limit);
}

std::vector<ProcessInfo> processes_marked(std::string_view mark) {
    const std::string limit = formatted(" {} ", limit_for(mark));
    const auto all = live_processes();
    std::vector<ProcessInfo> marked;
    for (const auto& process : all) {
        if (contains(proc_file(process.pid, "limits"), limit)) marked.push_back(process);
    }
    return with_descendants(std::move(marked), all);
}

std::optional<uid_t> owner_of(pid_t pid) {
    constexpr std::string_view kUids = "\nUid:";
    const std::string status = proc_file(pid, "status");
    const std::size_t at = status.find(kUids);
    if (at == std::string::npos) return std::nullopt;
    return static_cast<uid_t>(std::strtoul(&status[at + kUids.size()], nullptr, 10));
}

bool has_handler(pid_t pid, int signal) {
    return is_in_mask(proc_file(pid, "status"), "\nSigCgt:", signal);
}

bool is_doomed(pid_t pid) {
    const std::string status = proc_file(pid, "status");
    return status.empty() || is_in_mask(status, "\nShdPnd:", SIGKILL);
}

}  // namespace berth
