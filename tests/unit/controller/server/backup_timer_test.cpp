#include "controller/server/backup_timer.h"

#include "support.h"

namespace berth::controller {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

bool is_due_daily(const BackupStatus& status, Instant now) {
    return is_backup_due({.folder = "/backups", .every = hours{24}}, status, now);
}

TEST(BackupSchedule, BeginsAtOnceInANewFolder) {
    EXPECT_FALSE(is_backup_due({}, {}, kNoon));
    EXPECT_TRUE(is_due_daily({}, kNoon));
    EXPECT_TRUE(is_due_daily({.folder = "/old", .last_try = kNoon, .last_success = kNoon}, kNoon));
}

TEST(BackupSchedule, WaitsItsIntervalAfterASuccess) {
    const BackupStatus good{.folder = "/backups", .last_try = kNoon, .last_success = kNoon};
    EXPECT_FALSE(is_due_daily(good, kNoon + hours{23}));
    EXPECT_TRUE(is_due_daily(good, kNoon + hours{24}));
}

TEST(BackupSchedule, SoonTriesAgainAfterABackupThatFailedOrWasCutShort) {
    const BackupStatus unfinished{
        .folder = "/backups", .last_try = kNoon, .last_success = kNoon - hours{24}};
    EXPECT_FALSE(is_due_daily(unfinished, kNoon + minutes{9}));
    EXPECT_TRUE(is_due_daily(unfinished, kNoon + minutes{10}));
}

TEST(BackupSchedule, IsNotStoppedByADateThatWasFarAhead) {
    const BackupStatus good{.folder = "/backups", .last_try = kNoon, .last_success = kNoon};
    EXPECT_FALSE(is_due_daily(good, kNoon - minutes{1}));
    EXPECT_TRUE(is_due_daily(good, kNoon - hours{24 * 365}));
}

}  // namespace
}  // namespace berth::controller
