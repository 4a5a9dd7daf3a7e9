// What the site asks for in the way of backups, and what the state remembers of them.
#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "model/job_ref.h"

namespace berth {

struct BackupSchedule {
    std::string folder;  // empty if the site schedules no backups
    Seconds every = std::chrono::hours{24};
    int keep = 7;
    Seconds timeout = std::chrono::hours{1};

    bool is_wanted() const { return !folder.empty(); }

    friend bool operator==(const BackupSchedule&, const BackupSchedule&) = default;
};

// How the scheduled backups to one folder have gone. Each time is that of a backup's start.
struct BackupStatus {
    std::string folder;
    std::optional<Instant> last_try;
    std::optional<Instant> last_success;
    std::string problem;  // why the last backup that came to an end failed; empty if it did not
};

// A time when the state was put back to that of a backup.
struct Restoration {
    Instant at;
    JobId last_id = 0;  // the backup's highest
};

}  // namespace berth
