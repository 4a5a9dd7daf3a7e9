#include "apps/berth/tails.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>

#include "base/error.h"
#include "os/fd.h"
#include "os/files.h"

namespace berth::cli {
namespace {

// So that a job that never stops printing cannot keep Ctrl-C from being seen.
constexpr int kReadsPerTurn = 64;

bool is_one_of_our_streams(const std::string& path) {
    struct stat file{};
    if (stat(path.c_str(), &file) != 0) return false;
    return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
        struct stat ours{};
        return fstat(stream, &ours) == 0 && ours.st_dev == file.st_dev &&
               ours.st_ino == file.st_ino;
    });
}

class FileTails final : public Tails {
public:
    explicit FileTails(int interrupts) : interrupts_(interrupts) {}

    void open(const Job& job) override;
    void close(const Job& job) override;
    bool copy() override;

private:
    struct Tail {
        Fd file;
        int stream = 0;
        int writers = 0;
    };

    void open(const LogFile& log, int stream);
    bool copy(const Tail& tail) const;

    int interrupts_;
    std::map<std::string, Tail> open_;
    std::map<std::string, off_t> shown_;
};

void FileTails::open(const Job& job) {
    if (!job.attempt.logs) return;
    open(job.attempt.logs->output, STDOUT_FILENO);
    open(job.attempt.logs->error, STDERR_FILENO);
}

void FileTails::open(const LogFile& log, int stream) {
    // Reading would disturb a device or a pipe, and copying a file onto itself would never end.
    if (!is_regular_file(log.path) || is_one_of_our_streams(log.path)) return;
    Tail& tail = open_[log.path];
    ++tail.writers;
    if (tail.writers > 1) return;

    tail.file = Fd::try_open(log.path, O_RDONLY);
    tail.stream = stream;
    const bool resumes = shown_.contains(log.path) && log.offset > 0;
    lseek(tail.file.get(), resumes ? shown_[log.path] : log.offset, SEEK_SET);
}

void FileTails::close(const Job& job) {
    if (!job.attempt.logs) return;
    for (const auto& path : {job.attempt.logs->output.path, job.attempt.logs->error.path}) {
        const auto tail = open_.find(path);
        if (tail == open_.end()) continue;
        while (copy(tail->second)) {
        }
        --tail->second.writers;
        if (tail->second.writers > 0) continue;
        shown_[path] = lseek(tail->second.file.get(), 0, SEEK_CUR);
        open_.erase(tail);
    }
}

bool FileTails::copy() {
    bool any = false;
    for (const auto& [path, tail] : open_) any = copy(tail) || any;
    return any;
}

bool FileTails::copy(const Tail& tail) const {
    const int file = tail.file.get();
    struct stat status{};
    if (fstat(file, &status) != 0) return false;
    if (status.st_size < lseek(file, 0, SEEK_CUR)) lseek(file, 0, SEEK_SET);
    for (int reads = 0; reads < kReadsPerTurn; ++reads) {
        const std::string bytes = read_some(file);
        if (bytes.empty()) return reads > 0;
        if (!show_output(tail.stream, bytes, interrupts_)) return false;
    }
    return true;
}

}  // namespace

std::unique_ptr<Tails> tails_for(Cluster& cluster, int interrupts) {
    LogSource* source = cluster.log_source();
    if (source == nullptr) return std::make_unique<FileTails>(interrupts);
    return remote_tails(*source, interrupts);
}

// Writes in pieces that a pipe with room takes without blocking.
bool show_output(int stream, std::string_view bytes, int interrupts) {
    for (std::size_t at = 0; at < bytes.size(); at += PIPE_BUF) {
        std::array watched{pollfd{stream, POLLOUT}, pollfd{interrupts, POLLIN}};
        poll(watched.data(), watched.size(), -1);
        if (watched[0].revents == 0 && watched[1].revents != 0) return false;
        if (write_all(stream, bytes.substr(at, PIPE_BUF))) continue;
        if (errno == EPIPE) return false;  // and SIGPIPE follows
        fail_errno("show the job's output");
    }
    return true;
}

}  // namespace berth::cli
