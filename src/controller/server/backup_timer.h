// Has the host take a backup whenever the site's schedule calls for one, and records how it went.
//
// The times of the last try and of the last success are in the state. So a controller that restarts
// or takes over goes on with the same schedule: it makes up for missed backups with a single one,
// and takes none that is not due.
#pragma once

#include <optional>

#include "controller/server/commit_loop.h"
#include "controller/server/controller_host.h"

namespace berth::controller {

bool is_backup_due(const BackupSchedule& schedule, const BackupStatus& status, Instant now);

class BackupTimer {
public:
    BackupTimer(ControllerHost& host, TaskLoop& loop, CommitLoop& commits);

private:
    void tick();
    void start();
    void finish(BackupStatus status, const std::optional<Error>& failure);

    ControllerHost& host_;
    TaskLoop& loop_;
    CommitLoop& commits_;
    bool is_running_ = false;
    Millis quiet_until_{0};  // by the time since boot
};

}  // namespace berth::controller
