// Searches the finished jobs.
//
// Decoding a job takes many times as long as reading its row. But a name, a user, a queue and a
// node all stand in the encoded records as plain bytes, so most rows can be passed over undecoded.
#include <algorithm>

#include "base/format.h"
#include "controller/store/store.h"
#include "model/job_query.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

// The endings from the time ?1 on that come before the ending of job ?3 at ?2: the latest ?4 of
// them. A scancel ends thousands of jobs in one millisecond, so the time alone cannot mark the
// place.
constexpr std::string_view kPageOfEndings =
    "SELECT finished AS at, id AS job, submission AS submitted FROM jobs WHERE finished = ?2 AND "
    "id < ?3 "
    "UNION ALL SELECT finished, id, submission FROM jobs WHERE finished >= ?1 AND finished < ?2 "
    "ORDER BY 1 DESC, 2 DESC LIMIT ?4";

std::vector<Database::Value> page_bounds(Instant since, const Ending& before, std::int64_t most) {
    return {since.time_since_epoch().count(), before.at.time_since_epoch().count(), before.job,
            most};
}

}  // namespace

std::vector<Ending> Store::endings(Instant since, const Ending& before, int most) {
    std::vector<Ending> found;
    database_.run(kPageOfEndings, page_bounds(since, before, most), [&](const Database::Row& row) {
        found.push_back({.at = Instant{Millis{row.number(0)}},
                         .job = row.number(1),
                         .submission = row.number(2)});
    });
    return found;
}

FinishedBatch Store::finished_jobs(Instant since, const Ending& before, const Strings& hints) {
    constexpr std::int64_t kMostRead = 1000;
    constexpr std::size_t kMostDecoded = 100;
    const std::int64_t most_read = hints.empty() ? std::int64_t{kMostDecoded} : kMostRead;

    FinishedBatch batch;
    EarlierRequests earlier;
    std::int64_t read = 0;
    const auto take = [&](const Database::Row& row) {
        if (batch.last_read) return;
        ++read;
        const std::string_view job = row.bytes(2);
        const std::string_view submission = row.bytes(3);
        const std::string_view ref = row.bytes(6);
        const auto is_mentioned = [&](const std::string& hint) {
            return mentions(job, hint) || mentions(submission, hint) || contains(ref, hint);
        };
        // The task of an array that has been changed may have run under another name.
        const bool has_earlier_request = row.number(5) != 0;
        if (has_earlier_request || std::ranges::all_of(hints, is_mentioned)) {
            JobView& view = batch.jobs.emplace_back(decode<Job>(job));
            view.submission = std::make_shared<Submission>(decode<Submission>(submission));
            add_earlier_request(view.job, row.number(4), earlier);
        }
        if (read == most_read || batch.jobs.size() == kMostDecoded)
            batch.last_read = {.at = Instant{Millis{row.number(0)}}, .job = row.number(1)};
    };

    static const std::string kQuery = formatted(
        "SELECT finished, j.id, j.record, s.record, generation, "
        "EXISTS (SELECT 1 FROM earlier_requests e WHERE e.submission = s.id), "
        "s.id || '_' || ifnull(task, '') FROM ({}) "
        "CROSS JOIN jobs j ON j.id = job CROSS JOIN submissions s ON s.id = submitted",
        kPageOfEndings);
    database_.run(kQuery, page_bounds(since, before, most_read), take);
    return batch;
}

}  // namespace berth
