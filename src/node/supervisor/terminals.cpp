#include "node/supervisor/terminals.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <set>

#include "base/format.h"

namespace berth::node {

Strings terminals_of(const std::vector<ProcessInfo>& own, const JobCgroup& cgroup) {
    constexpr unsigned kPseudoTerminal = 136;
    std::set<dev_t> devices;
    for (const ProcessInfo& process : own) devices.insert(process.terminal);
    for (const pid_t pid : cgroup.members())
        devices.insert(process_info(pid).value_or(ProcessInfo{}).terminal);
    Strings paths;
    for (const dev_t device : devices) {
        if (major(device) == kPseudoTerminal)
            paths.push_back(formatted("/dev/pts/{}", minor(device)));
    }
    return paths;
}

std::optional<Instant> last_input_on(const Strings& terminals) {
    // The kernel notes a read only once in each eight seconds, to hide the rhythm of typing.
    constexpr std::int64_t kGrain = 8;
    std::optional<Instant> last;
    for (const auto& path : terminals) {
        struct stat status{};
        if (stat(path.c_str(), &status) == 0)
            last = std::max(
                last,
                std::optional(Instant{Seconds{((status.st_atim.tv_sec / kGrain) + 1) * kGrain}}));
    }
    return last;
}

}  // namespace berth::node
