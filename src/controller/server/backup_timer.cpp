#include "controller/server/backup_timer.h"

#include <algorithm>

#include "base/format.h"
#include "os/log.h"

namespace berth::controller {
namespace {

constexpr Millis kBackupTick{1000};
// After a backup that has failed, or that a restart has cut short.
constexpr Seconds kBackupRetry = std::chrono::minutes{10};

}  // namespace

bool is_backup_due(const BackupSchedule& schedule, const BackupStatus& status, Instant now) {
    if (!schedule.is_wanted()) return false;
    if (status.folder != schedule.folder || !status.last_try) return true;

    const bool has_succeeded = status.last_success == status.last_try;
    const Seconds pause = has_succeeded ? schedule.every : std::min(schedule.every, kBackupRetry);
    // The last try lies ahead if the date has been set back, or another controller's clock is fast.
    return std::chrono::abs(now - *status.last_try) >= pause;
}

BackupTimer::BackupTimer(ControllerHost& host, TaskLoop& loop, CommitLoop& commits)
    : host_(host), loop_(loop), commits_(commits) {
    loop_.after(kBackupTick, [this] { tick(); });
}

void BackupTimer::tick() {
    const State& state = commits_.state();
    const bool is_free = !is_running_ && loop_.clock().since_boot() >= quiet_until_;
    if (is_free && is_backup_due(state.site().backups, state.backup_status(), loop_.clock().now()))
        start();
    loop_.after(kBackupTick, [this] { tick(); });
}

void BackupTimer::start() {
    const BackupSchedule schedule = commits_.state().site().backups;
    BackupStatus status = commits_.state().backup_status();
    if (status.folder != schedule.folder) status = {.folder = schedule.folder};
    status.last_try = loop_.clock().now();

    const int rollbacks = commits_.rollbacks();
    commits_.run_and_log([&] { commits_.state().set_backup_status(status); });
    commits_.commit_now();
    // The state's own disk is full or failing. Each try would drop the agents with a rollback.
    if (commits_.rollbacks() != rollbacks) {
        log_warning("no backup can be taken while the state cannot be written");
        quiet_until_ = loop_.clock().since_boot() + std::min(schedule.every, kBackupRetry);
        return;
    }

    is_running_ = true;
    host_.start_backup(
        commits_.state().site(),
        [status, this](const std::optional<Error>& failure) { finish(status, failure); });
}

void BackupTimer::finish(BackupStatus status, const std::optional<Error>& failure) {
    is_running_ = false;
    std::optional<Event> event;
    if (failure) {
        status.problem = printable(failure->message);
        if (!failure->fix.empty()) status.problem += "; " + printable(failure->fix);
        event = {.kind = Event::Kind::backup_failed,
                 .text = formatted("to {}: {}", status.folder, status.problem)};
        log_warning("a backup has failed, " + event->text);
    } else {
        status.last_success = status.last_try;
        status.problem.clear();
        log_info("backed up to " + status.folder);
    }

    commits_.run_and_log([&] {
        commits_.state().set_backup_status(status);
        if (event) commits_.state().record(*event);
    });
}

}  // namespace berth::controller
