// Reading a job's log through the controller, for a program that cannot open the file itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/job.h"
#include "protocol/messages/request_traits.h"

namespace berth {

constexpr std::int64_t kUsualLogPiece = std::int64_t{256} << 10U;
constexpr std::int64_t kLargestLogPiece = std::int64_t{1} << 20U;
constexpr int kMostLogMatches = 100;
constexpr std::size_t kLongestLogSearch = 200;

// What was found at the log's path. Enumerators are sent by number: add at the end.
enum class LogFileKind : std::uint8_t {
    unknown,  // the job has no such log, or an older berth has read it
    regular,
    missing,
    null_device,
    other,  // such as a pipe or a folder
};

// The first match in a line.
struct LogMatch {
    std::int64_t offset = 0;
    std::int64_t next = 0;  // where to search from for a match in a later line
    std::string line;       // of a long line, only the part around the match
};

// One stretch of a search. A long file takes several.
struct LogMatches {
    std::vector<LogMatch> matches;  // in the order of the search
    std::int64_t reached = 0;       // where the next stretch begins
};

// An older berth fills in only the first three members.
struct LogPiece {
    std::int64_t offset = 0;
    std::string bytes;
    std::int64_t size = 0;  // of the file, less `start`

    LogFileKind kind = LogFileKind::unknown;
    std::int64_t start = 0;  // the place in the file that offsets count from
    // These change when the file is replaced or rewritten. The fingerprint is a hash of the first
    // bytes, and is empty while the file is very short.
    std::string inode;
    std::string fingerprint;
    std::optional<LogMatches> found;  // for a search, in place of `bytes`
};

// An older berth passes over these, and sends a piece of the usual length.
struct LogOptions {
    std::int64_t length = kUsualLogPiece;
    // Plain text to look for from the offset on, whatever the case of its ASCII letters.
    std::string search;
    bool searches_backwards = false;
    int most_matches = kMostLogMatches;
};

// What offsets count from. A job that appends to a file begins to write at that file's end.
enum class LogOrigin : std::uint8_t {
    usual,  // the file's start for a read on the node, and otherwise the job's
    job_start,
    file_start,
};

// For the job's owner or an operator. The file is read with the asker's own rights.
struct LogRequest {
    JobRef job;
    bool error = false;       // stderr, and not stdout
    std::int64_t offset = 0;  // below 0, from the end
    bool on_node = false;     // the job's own node reads the file, and not the controller's host
    LogOrigin origin = LogOrigin::usual;
    LogOptions options;

    using ReplyType = LogPiece;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::urgent};
    }
};

}  // namespace berth
