#include "node/supervisor/process_limit.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/format.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::node {
namespace {

// Counting reads all of /proc, which is not worth doing for a limit that is seldom reached.
constexpr std::int64_t kLargestCountedLimit = 2048;

// The limit counts threads. Each is a folder in task/, and so one of that folder's links.
std::int64_t threads_of(uid_t user) {
    std::int64_t threads = 0;
    for (const auto& name : list_folder("/proc")) {
        struct stat status{};
        const std::string tasks = formatted("/proc/{}/task", name);
        if (all_digits(name) && stat(tasks.c_str(), &status) == 0 && status.st_uid == user)
            threads += static_cast<std::int64_t>(status.st_nlink) - 2;
    }
    return threads;
}

}  // namespace

std::string why_no_room_for_processes(uid_t user, int wanted) {
    const std::int64_t limit = soft_limit(RLIMIT_NPROC);
    if (user == 0 || limit == kNoLimit || limit > kLargestCountedLimit) return {};
    if (threads_of(user) + wanted <= limit) return {};
    return formatted("uid {} has nearly all of the {} processes that 'ulimit -u' allows", user,
                     limit);
}

}  // namespace berth::node
