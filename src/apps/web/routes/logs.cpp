// A job's log: a piece of it, a search through it, or all of it as a download.
#include <algorithm>

#include "apps/web/routes/routes.h"
#include "base/format.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "client/operations/explain.h"
#include "client/operations/job_log.h"
#include "client/views/json/values.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using operations::JobLog;
using operations::LogCondition;
using operations::LogStatus;

constexpr std::int64_t kLargestOffset = 999'999'999'999;  // a number has at most 12 digits
constexpr std::int64_t kUsualLogEnd = 2 * operations::kLogEnd;
// So that a piece always has room for a whole character.
constexpr std::int64_t kSmallestLogPiece = 16;

std::string stream_of(const WebRequest& request) {
    std::string stream = request.query.contains("stream") ? request.text("stream") : "stdout";
    require_one_of(stream, {"stdout", "stderr"}, "a stream");
    return stream;
}

JobLog log_of(const Call& call) {
    const bool is_whole_file = call.request.flag("whole_file");
    return {*call.cluster,
            {.job = call.job(),
             .error = stream_of(call.request) == "stderr",
             .origin = is_whole_file ? LogOrigin::file_start : LogOrigin::job_start}};
}

// The parameter `before`, which makes a route go backwards.
std::optional<std::int64_t> end_of(const WebRequest& request) {
    if (!request.query.contains("before")) return std::nullopt;
    if (request.query.contains("offset"))
        fail(Code::usage, "offset and before do not go together", "give one of them");
    return request.number("before", 0, 0, kLargestOffset);
}

WebResponse with_status(WebResponse refused, LogStatus status) {
    json::Json body = json::Json::parse(refused.body);
    body["status"] = name_of(status);
    refused.body = json::dump(body);
    return refused;
}

// Adds to a refusal which kind it is.
template <WebResponse (*Answer)(const Call& call, JobLog& log)>
WebResponse log_route(const Call& call) {
    JobLog log = log_of(call);
    try {
        return Answer(call, log);
    } catch (const Failure& failure) {
        if (failure.error().code != Code::denied) throw;
        return with_status(refusal(failure.error()), log.why_denied());
    }
}

WebResponse answer_about(JobLog& log, const LogPiece& piece, json::Json body) {
    const LogCondition condition = log.condition(piece);
    body["status"] = name_of(condition.status);
    body["message"] = json::or_null(condition.message);
    body["earlier_bytes"] = piece.start;
    body["inode"] = json::or_null(piece.inode);
    body["fingerprint"] = json::or_null(piece.fingerprint);
    return {.body = json::dump(body)};
}

// How much to skip so that the text starts at a line, or at a redrawing of a progress bar. If that
// would leave nothing, it starts at a character.
std::size_t bytes_before_first_line(std::string_view text) {
    constexpr std::size_t kLongestCharacter = 4;
    const std::size_t line_end = trim_end(text, "\r\n").find_first_of("\r\n");
    if (line_end != std::string_view::npos) return line_end + 1;

    for (std::size_t skipped = 0; skipped < std::min(kLongestCharacter, text.size()); ++skipped) {
        if (utf8_length(text.substr(skipped)) > 0) return skipped;
    }
    return 0;
}

LogPiece read_asked_piece(const WebRequest& request, JobLog& log) {
    const bool is_forwards = request.query.contains("offset");
    std::int64_t length = request.number("length", is_forwards ? kUsualLogPiece : kUsualLogEnd,
                                         kSmallestLogPiece, kLargestLogPiece);
    std::int64_t offset = request.number("offset", -length, 0, kLargestOffset);
    if (const std::optional<std::int64_t> end = end_of(request)) {
        length = std::min(length, *end);
        offset = *end - length;
    }

    LogPiece piece = log.read(offset, {.length = length});
    // An older berth sends a piece of the usual length. A shorter one must still reach its end.
    const std::int64_t end = std::min(piece.offset + length, piece.size);
    if (!is_forwards && piece.offset + std::ssize(piece.bytes) < end)
        piece = log.read(std::max<std::int64_t>(end - kUsualLogPiece, 0));
    piece.bytes.resize(static_cast<std::size_t>(
        std::clamp<std::int64_t>(end - piece.offset, 0, std::ssize(piece.bytes))));
    return piece;
}

WebResponse read_log(const Call& call, JobLog& log) {
    const LogPiece piece = read_asked_piece(call.request, log);
    std::string_view text = piece.bytes;

    // The start of a character is left for the next piece, unless no more of it can come.
    const std::size_t cut_short = end_of(call.request) ? 0 : incomplete_ending(text);
    if (cut_short > 0 && (piece.offset + std::ssize(text) < piece.size || !log.has_job_finished()))
        text.remove_suffix(cut_short);
    const std::int64_t next = piece.offset + std::ssize(text);

    if (!call.request.query.contains("offset") && piece.offset > 0)
        text.remove_prefix(bytes_before_first_line(text));
    return answer_about(log, piece,
                        {{"offset", next - std::ssize(text)},
                         {"next", next},
                         {"size", piece.size},
                         {"text", text}});
}

WebResponse search_log(const Call& call, JobLog& log) {
    const WebRequest& request = call.request;
    const std::string text = request.text("text");
    if (text.empty() || text.size() > kLongestLogSearch) {
        fail(Code::bad_value,
             formatted("the text to search for must have 1 to {} bytes", kLongestLogSearch),
             "give a few words as the text");
    }
    const std::optional<std::int64_t> end = end_of(request);
    const auto most =
        static_cast<int>(request.number("limit", kMostLogMatches, 1, kMostLogMatches));

    const LogPiece piece =
        log.read(end.value_or(request.number("offset", 0, 0, kLargestOffset)),
                 {.search = text, .searches_backwards = end.has_value(), .most_matches = most});
    if (!piece.found && piece.size > 0) {
        fail(Code::unsupported, "the berth that reads this log is too old to search it",
             "download the log, or have the controller and the job's node upgraded");
    }

    const LogMatches found = piece.found.value_or(LogMatches{});
    json::Json matches = json::Json::array();
    for (const LogMatch& match : found.matches)
        matches.push_back({{"offset", match.offset}, {"next", match.next}, {"line", match.line}});
    const bool is_done = found.reached == (end ? 0 : piece.size);
    return answer_about(log, piece,
                        {{"matches", matches},
                         {"next", is_done ? json::Json() : json::Json(found.reached)},
                         {"size", piece.size}});
}

// The user's other tabs may have taken all their helpers for a moment, which must not end a long
// download.
LogPiece read_patiently(JobLog& log, std::int64_t offset) {
    constexpr Millis kPause{200};
    for (const Deadline deadline(Seconds{20});; pause_for(kPause)) {
        try {
            return log.read(offset, {.length = kLargestLogPiece});
        } catch (const Failure& failure) {
            if (failure.error().code != Code::too_often || deadline.passed()) throw;
        }
    }
}

// As much as the log had when `first` was read, so that the download of a running job's log ends.
void send_whole_log(JobLog& log, const LogPiece& first, const WriteBody& write) {
    for (std::int64_t offset = 0; offset < first.size;) {
        const LogPiece piece = read_patiently(log, offset);
        const bool is_same_file =
            piece.inode == first.inode && piece.start == first.start &&
            (first.fingerprint.empty() || piece.fingerprint == first.fingerprint);
        if (!is_same_file || piece.bytes.empty())
            fail(Code::system, "the log was replaced or truncated during its download");

        const auto left = static_cast<std::size_t>(first.size - offset);
        if (!write(std::string_view(piece.bytes).substr(0, left))) return;
        offset += std::ssize(piece.bytes);
    }
}

WebResponse download_log(const Call& call, JobLog& log) {
    const LogPiece first = log.read(0, {.length = 0});
    const LogCondition condition = log.condition(first);
    if (condition.status != LogStatus::ok && condition.status != LogStatus::empty)
        return with_status(refusal(409, condition.message), condition.status);

    // The log refers to the cluster, so the stream keeps both.
    const auto stream = [cluster = call.cluster, log, first](const WriteBody& write) mutable {
        send_whole_log(log, first, write);
    };
    return {.type = "application/octet-stream",
            .stream = stream,
            .file_name = formatted("job-{}-{}.log", call.job().text(), stream_of(call.request))};
}

}  // namespace

Endpoints log_endpoints() {
    return {{"GET", "jobs/*/log", log_route<read_log>},
            {"GET", "jobs/*/log/search", log_route<search_log>},
            {"GET", "jobs/*/log/download", log_route<download_log>}};
}

}  // namespace berth::web
