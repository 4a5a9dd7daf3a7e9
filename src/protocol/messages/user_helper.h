// What a daemon asks of a helper process that has a user's own rights.
#pragma once

#include <cstdint>
#include <optional>

#include "protocol/messages/logs.h"
#include "protocol/messages/requests.h"

namespace berth {

struct SnapshotToKeep {
    std::string store;  // the snapshot's folder
    JobRef job;         // that runs the snapshot
};

// Check a script, prepare a job, keep a snapshot, or else read a log.
struct UserHelperTask {
    User user;
    LogFile log;
    std::int64_t offset = 0;
    std::optional<CheckRequest> check;
    std::optional<PrepareRequest> prepare;
    std::optional<SnapshotToKeep> snapshot;
    LogOptions options;
    // After its reply the helper waits for more logs to read, until the daemon closes the socket.
    bool stays = false;

    bool reads_log() const { return !check && !prepare && !snapshot; }
};

}  // namespace berth
