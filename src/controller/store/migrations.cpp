#include "controller/store/migrations.h"

#include <array>

#include "base/error.h"
#include "base/format.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

constexpr std::int64_t kApplicationId = 0x62727468;  // "brth"

// Each `record` is a message of protocol/codec/schema/. The other columns are there to be searched.
constexpr auto kSteps = std::to_array<std::string_view>({
    R"(
        CREATE TABLE blobs (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, bytes BLOB NOT NULL);
        CREATE INDEX blobs_by_hash ON blobs (hash);

        CREATE TABLE submissions (
            id INTEGER PRIMARY KEY,
            owner INTEGER NOT NULL,
            key BLOB,
            name BLOB NOT NULL,
            script INTEGER NOT NULL REFERENCES blobs,
            environment INTEGER NOT NULL REFERENCES blobs,
            record BLOB NOT NULL);
        CREATE UNIQUE INDEX submissions_by_key ON submissions (owner, key);
        CREATE INDEX submissions_by_name ON submissions (owner, name);

        CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            submission INTEGER NOT NULL REFERENCES submissions,
            finished INTEGER,
            record BLOB NOT NULL);
        CREATE INDEX jobs_by_submission ON jobs (submission);
        CREATE INDEX jobs_by_finish ON jobs (finished);

        CREATE TABLE nodes (name BLOB PRIMARY KEY, record BLOB NOT NULL);
    )",
    R"(
        CREATE TABLE commitments (id INTEGER PRIMARY KEY, record BLOB NOT NULL);

        CREATE TABLE standings (
            user BLOB, account BLOB, usage REAL NOT NULL, at INTEGER NOT NULL,
            PRIMARY KEY (user, account)) WITHOUT ROWID;

        CREATE TABLE charges (
            day INTEGER, user BLOB, account BLOB, queue BLOB, model BLOB,
            jobs INTEGER NOT NULL, cpu_hours REAL NOT NULL, gpu_hours REAL NOT NULL,
            gigabyte_hours REAL NOT NULL, billed REAL NOT NULL,
            PRIMARY KEY (day, user, account, queue, model)) WITHOUT ROWID;
    )",
    R"(
        ALTER TABLE charges ADD COLUMN idle_gpu_hours REAL NOT NULL DEFAULT 0;
        CREATE TABLE tokens (record BLOB NOT NULL);
        CREATE TABLE histories (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
    )",
    R"(
        ALTER TABLE jobs ADD COLUMN task INTEGER;
        UPDATE jobs SET task = single_task_of(record)
            WHERE submission IN (SELECT submission FROM jobs WHERE id != submission);
        DROP INDEX jobs_by_submission;
        CREATE INDEX jobs_by_task ON jobs (submission, task);
        CREATE INDEX submissions_by_owner ON submissions (owner);

        ALTER TABLE jobs ADD COLUMN generation INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE earlier_requests (
            submission INTEGER, generation INTEGER, record BLOB NOT NULL,
            PRIMARY KEY (submission, generation));

        CREATE TABLE events (
            serial INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, submission INTEGER,
            owner BLOB, actor BLOB, nodes BLOB, record BLOB NOT NULL);
        CREATE INDEX events_by_submission ON events (submission) WHERE submission NOT NULL;
    )",
    R"(
        CREATE TABLE steps (
            job INTEGER, attempt INTEGER, number INTEGER, record BLOB NOT NULL,
            PRIMARY KEY (job, attempt, number)) WITHOUT ROWID;
    )",
    R"(
        CREATE TABLE notifications (
            id INTEGER PRIMARY KEY AUTOINCREMENT, owner INTEGER NOT NULL, record BLOB NOT NULL);
        CREATE INDEX notifications_by_owner ON notifications (owner);
    )",
});

}  // namespace

std::span<const std::string_view> migrations() { return kSteps; }

std::optional<std::int64_t> single_task_of(const Job& job) {
    if (job.tasks.size() != 1) return std::nullopt;
    return job.tasks.first();
}

void migrate(Database& database, std::span<const std::string_view> steps) {
    const bool is_new = database.number("SELECT count(*) FROM sqlite_master") == 0;
    if (!is_new && database.number("PRAGMA application_id") != kApplicationId) {
        fail(Code::bad_state, formatted("'{}' is not berth's", database.path()),
             "move it away, or choose another BERTH_HOME");
    }
    auto version = static_cast<std::size_t>(database.number("PRAGMA user_version").value_or(0));
    if (version > steps.size()) {
        fail(Code::bad_state,
             formatted("'{}' is in format {}, and this berth reads formats up to {}",
                       database.path(), version, steps.size()),
             "use the newer berth that wrote it");
    }

    database.define("single_task_of",
                    [](std::string_view record) { return single_task_of(decode<Job>(record)); });
    for (; version < steps.size(); ++version) {
        database.script(
            formatted("BEGIN; {}; PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                      steps[version], kApplicationId, version + 1));
    }
}

}  // namespace berth
