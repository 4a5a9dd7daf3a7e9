#include "controller/server/log_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/format.h"
#include "base/utf8.h"
#include "os/clock.h"
#include "os/fd.h"

namespace berth::controller {
namespace {

constexpr std::int64_t kFingerprintLength = 256;
constexpr std::int64_t kSearchBlock = std::int64_t{1} << 20U;
// One stretch of a search ends at whichever of these comes first.
constexpr int kMostSearchBlocks = 128;
constexpr Millis kLongestSearch{1000};
// How much of its line a match comes with, on either side.
constexpr std::int64_t kMatchContext = 200;

// The part of a file from `start` on, as long as it was when it was opened.
struct OpenLog {
    Fd file;
    std::string path;
    std::int64_t start = 0;
    std::int64_t size = 0;

    std::string read(std::int64_t offset, std::int64_t length) const {
        std::string bytes(static_cast<std::size_t>(std::min(length, size - offset)), '\0');
        const ssize_t got = pread(file.get(), bytes.data(), bytes.size(), start + offset);
        if (got < 0) fail_errno("read", path);
        bytes.resize(static_cast<std::size_t>(got));
        return bytes;
    }
};

// As far as the ends of the line, or of one redrawing of a progress bar.
std::string text_around(const OpenLog& log, std::int64_t offset, std::int64_t length) {
    constexpr unsigned kContinuationMask = 0xC0;
    constexpr unsigned kContinuation = 0x80;
    const std::int64_t first = std::max<std::int64_t>(offset - kMatchContext, 0);
    std::string before = log.read(first, offset - first);
    before.erase(0, before.find_last_of("\r\n") + 1);
    const auto starts_character = [](unsigned char byte) {
        return (byte & kContinuationMask) != kContinuation;
    };
    before.erase(before.begin(), std::ranges::find_if(before, starts_character));

    std::string rest = log.read(offset, length + kMatchContext);
    rest.resize(
        std::min(rest.find_first_of("\r\n", static_cast<std::size_t>(length)), rest.size()));
    rest.resize(rest.size() - incomplete_ending(rest));
    return before + rest;
}

// Those that begin in the block from `first` up to `end`, in the file's order and without their
// lines. `text` is in lower case. A line that spans several blocks may have a match in each.
std::vector<LogMatch> matches_in_block(const OpenLog& log, const std::string& text,
                                       std::int64_t first, std::int64_t end) {
    const std::string block = lower(log.read(first, end - first + std::ssize(text) - 1));
    std::vector<LogMatch> matches;
    for (std::string_view rest = block; !rest.empty();) {
        // Unlike find(), this is linear whatever the text.
        const void* found = memmem(rest.data(), rest.size(), text.data(), text.size());
        if (found == nullptr) break;

        const std::int64_t at = static_cast<const char*>(found) - block.data();
        rest = cut(std::string_view(block).substr(static_cast<std::size_t>(at)), '\n').after;
        const std::int64_t line_end = first + std::ssize(block) - std::ssize(rest);
        matches.push_back({.offset = first + at, .next = std::min(line_end, end)});
    }
    return matches;
}

LogMatches search(const OpenLog& log, std::int64_t offset, const LogOptions& options) {
    const std::string text = lower(options.search.substr(0, kLongestLogSearch));
    const bool is_backwards = options.searches_backwards;
    const int most = std::clamp(options.most_matches, 1, kMostLogMatches);
    const std::int64_t goal = is_backwards ? 0 : log.size;
    const Deadline deadline(kLongestSearch);

    LogMatches found{.reached = offset};
    for (int blocks = 0; blocks < kMostSearchBlocks && found.reached != goal; ++blocks) {
        const std::int64_t from = found.reached;
        const std::int64_t to = is_backwards ? std::max(from - kSearchBlock, goal)
                                             : std::min(from + kSearchBlock, goal);
        std::vector<LogMatch> matches =
            matches_in_block(log, text, std::min(from, to), std::max(from, to));
        if (is_backwards) std::ranges::reverse(matches);

        for (LogMatch& match : matches) {
            match.line = text_around(log, match.offset, std::ssize(text));
            found.reached = is_backwards ? match.offset : match.next;
            found.matches.push_back(std::move(match));
            if (std::ssize(found.matches) == most) return found;
        }
        found.reached = to;
        if (deadline.passed()) break;
    }
    return found;
}

LogFileKind kind_of(const struct stat& status) {
    if (S_ISREG(status.st_mode)) return LogFileKind::regular;
    struct stat null{};
    const bool is_null =
        S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == status.st_rdev;
    return is_null ? LogFileKind::null_device : LogFileKind::other;
}

// For a path that `errno` says could not be reached.
LogPiece missing_or_fail(const std::string& path) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ESTALE)
        return {.kind = LogFileKind::missing};
    if (errno == EACCES || errno == EPERM) {
        fail(Code::denied, "you may not read " + in_quotes(path),
             "its owner can change the permissions of the file and its folders");
    }
    fail_errno("open", path);
}

}  // namespace

LogPiece read_log_file(const LogFile& log, std::int64_t offset, const LogOptions& options) {
    // Opening a pipe or a device would disturb whoever else uses it.
    struct stat status{};
    if (stat(log.path.c_str(), &status) != 0) return missing_or_fail(log.path);
    if (!S_ISREG(status.st_mode)) return {.kind = kind_of(status)};

    // Without blocking, since the path may have just become a pipe. On NFS, only the size that
    // follows an open is fresh.
    Fd file = Fd::try_open(log.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file || fstat(file.get(), &status) != 0) return missing_or_fail(log.path);
    if (!S_ISREG(status.st_mode)) return {.kind = kind_of(status)};

    // A file that is shorter than it was when the job began has been truncated since.
    const std::int64_t start = status.st_size < log.offset ? 0 : log.offset;
    const OpenLog open{
        .file = std::move(file), .path = log.path, .start = start, .size = status.st_size - start};
    LogPiece piece{
        .offset = std::clamp<std::int64_t>(offset < 0 ? open.size + offset : offset, 0, open.size),
        .size = open.size,
        .kind = LogFileKind::regular,
        .start = start,
        .inode = std::to_string(status.st_ino)};
    if (open.size >= kFingerprintLength)
        piece.fingerprint = formatted("{:016x}", stable_hash(open.read(0, kFingerprintLength)));

    if (options.search.empty()) {
        piece.bytes =
            open.read(piece.offset, std::clamp<std::int64_t>(options.length, 0, kLargestLogPiece));
    } else {
        piece.found = search(open, piece.offset, options);
    }
    return piece;
}

}  // namespace berth::controller
