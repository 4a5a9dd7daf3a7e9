// An owned file descriptor.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    Fd(const Fd&) = delete;
    Fd& operator=(const Fd&) = delete;
    ~Fd();

    // Adds O_CLOEXEC. A new file gets `mode`, less the umask.
    static Fd open(const std::string& path, int flags, unsigned mode = 0600);
    // The same, but a failure gives an empty Fd and leaves errno set.
    static Fd try_open(const std::string& path, int flags, unsigned mode = 0600);

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

struct Pipe {
    Fd read;
    Fd write;
};
Pipe make_pipe();
// Two connected Unix sockets. With `packets`, each write is read whole.
std::pair<Fd, Fd> make_socket_pair(bool packets = false);
Fd duplicate(int fd);
void set_nonblocking(const Fd& fd);
// Opens a pipe or terminal again, without blocking. Other processes share the original, so it must
// stay blocking, but the new descriptor has flags of its own. Empty for any other kind of file, and
// for one that another user made.
Fd reopen_if_it_may_stall(int fd, int access);
// Whether it is a pipe or a terminal, whose other end can keep a read or a write waiting.
bool may_stall(int fd);

constexpr std::size_t kLargestRead = 65536;

// False, with errno set, if not all of it could be written.
bool write_all(int fd, std::string_view bytes);
// One read. Empty at the end of the file and on an error.
std::string read_some(int fd);
// The same from a descriptor that does not block: nothing if there is nothing to read yet.
std::optional<std::string> read_waiting(int fd);
// Reads to the end; fails with Code::too_large past `limit` bytes. `name` is for messages.
std::string read_all(int fd, std::string_view name, std::size_t limit);

}  // namespace berth
