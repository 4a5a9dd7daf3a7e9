#include "os/pid_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"

namespace berth {
namespace {

struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

bool try_lock_whole(const Fd& file, const std::string& path) {
    auto lock = whole_file();
    if (fcntl(file.get(), F_SETLK, &lock) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) fail_errno("lock", path);
    return false;
}

Fd claim_pid_file(const std::string& path) {
    Fd file = Fd::open(path, O_RDWR | O_CREAT, 0644);
    if (!try_lock_whole(file, path)) return {};

    // Writes over the old content before truncating, which needs no room on a full disk.
    const std::string pid = formatted("{}\n", getpid());
    if (!write_all(file.get(), pid) || ftruncate(file.get(), static_cast<off_t>(pid.size())) != 0)
        fail_errno("write", path);
    return file;
}

Fd lock_file(const std::string& path) {
    Fd file = Fd::open(path, O_RDWR | O_CREAT);
    auto lock = whole_file();
    if (TEMP_FAILURE_RETRY(fcntl(file.get(), F_SETLKW, &lock)) != 0) fail_errno("lock", path);
    return file;
}

std::optional<pid_t> holder_of(const std::string& path) {
    const Fd file = Fd::try_open(path, O_RDONLY);
    auto lock = whole_file();
    if (!file || fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return std::nullopt;
    return lock.l_pid;
}

}  // namespace berth
