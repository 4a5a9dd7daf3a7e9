#include "os/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"

namespace berth {
namespace {

// Appends one read to `bytes`, and returns what read(2) did.
ssize_t read_into(int fd, std::string& bytes) {
    std::array<char, kLargestRead>
        buffer;  // NOLINT(*-member-init): clearing it would touch 16 pages
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count > 0) bytes.append(buffer.data(), static_cast<std::size_t>(count));
    return count;
}

}  // namespace

Fd::~Fd() {
    if (fd_ < 0) return;
    const int saved = errno;
    close(fd_);
    errno = saved;
}

Fd Fd::open(const std::string& path, int flags, unsigned mode) {
    Fd fd = try_open(path, flags, mode);
    if (!fd) fail_errno("open", path);
    return fd;
}

Fd Fd::try_open(const std::string& path, int flags, unsigned mode) {
    return Fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("make a pipe");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> make_socket_pair(bool packets) {
    std::array<int, 2> ends{};
    const int type = packets ? SOCK_SEQPACKET : SOCK_STREAM;
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_errno("make a socket");
    return {Fd(ends[0]), Fd(ends[1])};
}

Fd duplicate(int fd) { return Fd(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

void set_nonblocking(const Fd& fd) {
    if (fd) fcntl(fd.get(), F_SETFL, fcntl(fd.get(), F_GETFL) | O_NONBLOCK);
}

bool may_stall(int fd) {
    struct stat status{};
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || isatty(fd) == 1);
}

Fd reopen_if_it_may_stall(int fd, int access) {
    if (!may_stall(fd)) return {};
    return Fd::try_open(formatted("/proc/self/fd/{}", fd), access | O_NONBLOCK);
}

bool write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = write(fd, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) {  // a terminal that another program left non-blocking
            pollfd writable{.fd = fd, .events = POLLOUT};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::string read_some(int fd) {
    std::string bytes;
    read_into(fd, bytes);
    return bytes;
}

std::optional<std::string> read_waiting(int fd) {
    std::string bytes;
    if (read_into(fd, bytes) < 0 && errno == EAGAIN) return std::nullopt;
    return bytes;
}

std::string read_all(int fd, std::string_view name, std::size_t limit) {
    std::string bytes;
    while (const ssize_t count = read_into(fd, bytes)) {
        if (count < 0) fail_errno("read", name);
        if (bytes.size() > limit) {
            fail(Code::too_large,
                 formatted("{} is larger than the limit of {} MiB", in_quotes(name), limit >> 20U),
                 "check that this is the right file, and keep data in files of its own");
        }
    }
    return bytes;
}

}  // namespace berth
