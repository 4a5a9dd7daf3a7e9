// A job's log.
#include "apps/web/routes/routes.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "client/operations/explain.h"
#include "client/views/json/values.h"

namespace berth::web {
namespace {

// A log's end starts at a line, or at a redrawing of a progress bar, unless that would leave
// nothing.
std::string log_json(const LogPiece& piece, bool is_from_the_end) {
    const std::string_view text = piece.bytes;
    const std::size_t skipped =
        is_from_the_end && piece.offset > 0 ? trim_end(text, "\r\n").find_first_of("\r\n") + 1 : 0;
    return json::dump({{"offset", piece.offset + static_cast<std::int64_t>(skipped)},
                       {"next", piece.offset + std::ssize(text)},
                       {"size", piece.size},
                       {"text", text.substr(skipped)}});
}

WebResponse read_log(const Call& call) {
    const WebRequest& request = call.request;
    BerthCluster& cluster = *call.cluster;
    const JobRef job = call.job();
    const std::string stream =
        request.query.contains("stream") ? variable(request.query, "stream") : "stdout";
    require_one_of(stream, {"stdout", "stderr"}, "a stream");
    const std::int64_t offset =
        request.number("offset", -2 * operations::kLogEnd, 0, std::int64_t{1} << 46U);

    LogPiece piece = cluster.read_log({job, stream == "stderr", offset});
    // The start of a character is left for the next piece, unless no more of it can come.
    const std::size_t cut_short = incomplete_ending(piece.bytes);
    if (cut_short > 0 && (piece.offset + std::ssize(piece.bytes) < piece.size ||
                          !cluster.explain(job).view.job.finished()))
        piece.bytes.resize(piece.bytes.size() - cut_short);
    return {.body = log_json(piece, offset < 0)};
}

}  // namespace

Endpoints log_endpoints() { return {{"GET", "jobs/*/log", read_log}}; }

}  // namespace berth::web
