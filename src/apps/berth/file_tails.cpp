// Follows logs that are in this host's own files.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "apps/berth/tails.h"
#include "model/repeats.h"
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

    void open(const Job& job, const LogStyle& style) override;
    void close(const Job& job) override;
    bool copy() override;

private:
    struct Tail {
        Fd file;
        LogOutput output;
        int writers = 0;
    };

    void open(const LogFile& log, LogOutput output, std::optional<int> last_lines);
    static bool copy(Tail& tail);

    int interrupts_;
    std::map<std::string, Tail> open_;
    std::map<std::string, off_t> shown_;
};

void FileTails::open(const Job& job, const LogStyle& style) {
    const Logs logs = logs_so_far(job).value_or(Logs{});
    open(logs.output, {STDOUT_FILENO, job, style, interrupts_}, style.last_lines);
    open(logs.error, {STDERR_FILENO, job, style, interrupts_}, style.last_lines);
}

void FileTails::open(const LogFile& log, LogOutput output, std::optional<int> last_lines) {
    // Reading would disturb a device or a pipe, and copying a file onto itself would never end.
    if (!is_regular_file(log.path) || is_one_of_our_streams(log.path)) return;
    if (const auto shared = open_.find(log.path); shared != open_.end()) {
        ++shared->second.writers;
        return;
    }

    Fd file = Fd::try_open(log.path, O_RDONLY);
    const bool resumes = shown_.contains(log.path) && log.offset > 0;
    std::int64_t start = resumes ? shown_[log.path] : log.offset;
    if (last_lines) {
        start = start_of_last_lines(*last_lines, start, lseek(file.get(), 0, SEEK_END),
                                    [&](std::int64_t offset) {
                                        lseek(file.get(), offset, SEEK_SET);
                                        return read_some(file.get());
                                    });
    }
    lseek(file.get(), start, SEEK_SET);
    open_.emplace(log.path,
                  Tail{.file = std::move(file), .output = std::move(output), .writers = 1});
}

void FileTails::close(const Job& job) {
    const Logs logs = logs_so_far(job).value_or(Logs{});
    for (const auto& path : {logs.output.path, logs.error.path}) {
        const auto tail = open_.find(path);
        if (tail == open_.end()) continue;
        while (copy(tail->second)) {
        }
        --tail->second.writers;
        if (tail->second.writers > 0) continue;
        tail->second.output.flush();
        shown_[path] = lseek(tail->second.file.get(), 0, SEEK_CUR);
        open_.erase(tail);
    }
}

bool FileTails::copy() {
    bool any = false;
    for (auto& [path, tail] : open_) any = copy(tail) || any;
    return any;
}

bool FileTails::copy(Tail& tail) {
    const int file = tail.file.get();
    struct stat status{};
    if (fstat(file, &status) != 0) return false;
    if (status.st_size < lseek(file, 0, SEEK_CUR)) lseek(file, 0, SEEK_SET);
    for (int reads = 0; reads < kReadsPerTurn; ++reads) {
        const std::string bytes = read_some(file);
        if (bytes.empty()) return reads > 0;
        if (!tail.output.show(bytes)) return false;
    }
    return true;
}

}  // namespace

std::unique_ptr<Tails> file_tails(int interrupts) {
    return std::make_unique<FileTails>(interrupts);
}

}  // namespace berth::cli
