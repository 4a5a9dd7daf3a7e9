#define FMT_HEADER_ONLY
#include "os/log.h"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"
#include "os/environment.h"
#include "os/fd.h"

namespace berth {
namespace {

constexpr off_t kRotationSize = off_t{10} << 20U;
constexpr int kOldFilesKept = 4;

struct Destinations {
    pid_t daemon = 0;  // a forked helper has closed `journal`, and must not rotate the file
    std::string file;
    Fd journal;
};

Destinations& destinations() {
    static Destinations only;
    return only;
}

// systemd names the stream by device and inode, since a child may inherit the variable alone.
bool is_journal(int fd) {
    struct stat status{};
    if (fstat(fd, &status) != 0) return false;
    return own_variable("JOURNAL_STREAM") ==
           std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
}

// A full disk may leave no room for a log, which is no reason to stop.
void open_as_stderr(const std::string& path) {
    if (const Fd file = Fd::try_open(path, O_WRONLY | O_CREAT | O_APPEND))
        dup2(file.get(), STDERR_FILENO);
}

// Starts a new file if the present one is full, or if someone has moved or removed it.
void renew_file(const std::string& path) {
    rotate_if_full(path);

    struct stat named{};
    struct stat opened{};
    const bool is_open = stat(path.c_str(), &named) == 0 && fstat(STDERR_FILENO, &opened) == 0 &&
                         opened.st_ino == named.st_ino;
    if (!is_open) open_as_stderr(path);
}

// A journal that has stalled loses the line, and does not hold up the daemon.
void send_to_journal(int journal, int priority, const std::string& text) {
    const std::string line = "<" + std::to_string(priority) + ">" + text + "\n";
    send(journal, line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void write_line(spdlog::level::level_enum level, int priority, std::string_view message) {
    static spdlog::logger logger = [] {
        spdlog::logger made("berthd", std::make_shared<spdlog::sinks::stderr_sink_st>());
        made.set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
        return made;
    }();
    const std::string text = printable(message);

    const Destinations& to = destinations();
    const bool is_daemon = to.daemon == getpid();
    if (is_daemon) renew_file(to.file);

    // Until the file has been opened, stderr itself may be the journal.
    if (is_journal(STDERR_FILENO)) {
        send_to_journal(STDERR_FILENO, priority, text);
        return;
    }
    if (is_daemon && to.journal) send_to_journal(to.journal.get(), priority, text);
    logger.log(level, spdlog::string_view_t(text));
}

}  // namespace

void start_log_file(const std::string& path) {
    destinations() = {.daemon = getpid(),
                      .file = path,
                      .journal = is_journal(STDERR_FILENO) ? duplicate(STDERR_FILENO) : Fd{}};
    open_as_stderr(path);
}

void stop_log_file() {
    if (destinations().journal) dup2(destinations().journal.get(), STDERR_FILENO);
    destinations() = {};
}

void rotate_if_full(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || status.st_size < kRotationSize) return;

    const auto numbered = [&](int number) {
        return number == 0 ? path : path + "." + std::to_string(number);
    };
    for (int number = kOldFilesKept; number > 0; --number)
        std::rename(numbered(number - 1).c_str(), numbered(number).c_str());
}

void log_info(std::string_view message) { write_line(spdlog::level::info, LOG_INFO, message); }

void log_warning(std::string_view message) {
    write_line(spdlog::level::warn, LOG_WARNING, message);
}

void log_error(std::string_view message) { write_line(spdlog::level::err, LOG_ERR, message); }

}  // namespace berth
