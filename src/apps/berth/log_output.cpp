// Writes a job's output to our streams, and finds a log's last lines.
#include <poll.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "apps/berth/tails.h"
#include "base/format.h"
#include "os/fd.h"

namespace berth::cli {

LogOutput::LogOutput(int stream, const Job& job, const LogStyle& style, int interrupts)
    : stream_(stream),
      interrupts_(interrupts),
      label_(style.labels && !job.tasks.empty() ? formatted("[{}] ", job.tasks.first()) : "") {}

bool LogOutput::show(std::string_view bytes) {
    // A progress bar may never end its line.
    constexpr std::size_t kLongestLine = std::size_t{64} << 10U;
    if (label_.empty()) return write(bytes);

    std::string lines;
    while (!bytes.empty()) {
        const auto [line, rest, has_end] = cut(bytes, '\n');
        open_line_ += line;
        if (has_end || open_line_.size() > kLongestLine)
            lines += label_ + std::exchange(open_line_, {}) + "\n";
        bytes = rest;
    }
    return write(lines);
}

void LogOutput::flush() {
    if (!open_line_.empty()) show("\n");
}

// Writes in pieces that a pipe with room takes without blocking.
bool LogOutput::write(std::string_view bytes) const {
    for (std::size_t at = 0; at < bytes.size(); at += PIPE_BUF) {
        std::array watched{pollfd{stream_, POLLOUT}, pollfd{interrupts_, POLLIN}};
        poll(watched.data(), watched.size(), -1);
        if (watched[0].revents == 0 && watched[1].revents != 0) return false;
        if (write_all(stream_, bytes.substr(at, PIPE_BUF))) continue;
        if (errno == EPIPE) return false;  // and SIGPIPE follows
        fail_errno("show the job's output");
    }
    return true;
}

std::int64_t start_of_last_lines(int lines, std::int64_t begin, std::int64_t end,
                                 const std::function<std::string(std::int64_t offset)>& read) {
    constexpr std::int64_t kPiece = std::int64_t{64} << 10U;
    if (lines == 0) return std::max(begin, end);

    // The last byte belongs to the last line, whether or not it ends that line.
    for (std::int64_t until = end - 1; until > begin;) {
        const std::int64_t from = std::max(begin, until - kPiece);
        const std::string bytes = read(from);
        for (std::int64_t at = std::min(until - from, std::ssize(bytes)); at > 0; --at) {
            if (bytes[static_cast<std::size_t>(at - 1)] != '\n') continue;
            --lines;
            if (lines == 0) return from + at;
        }
        until = from;
    }
    return begin;
}

}  // namespace berth::cli
