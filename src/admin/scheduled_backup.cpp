#include "admin/scheduled_backup.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <thread>

#include "admin/backup.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "controller/store/store.h"
#include "os/clock.h"
#include "os/files.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/requests.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

// Each 0 stands for a digit.
constexpr std::string_view kStampShape = "00000000T000000Z";
// An empty file, which `berth backup` does not make.
constexpr const char* kScheduledMark = "/scheduled";

std::string stamp_for(Instant time) {
    std::string stamp = format_utc_time(time);
    std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
    return stamp.substr(0, kStampShape.size() - 1) + "Z";
}

bool is_stamp(std::string_view text) {
    return std::ranges::equal(text, kStampShape, [](char c, char shape) {
        return shape == '0' ? is_digit(c) : c == shape;
    });
}

// Whoever could rename this folder's entries could put their own in a backup's place, and have root
// write through it, remove it or restore it. In a sticky folder they can rename only their own.
void require_guarded(const std::string& folder, bool may_be_sticky) {
    struct stat status{};
    if (stat(folder.c_str(), &status) != 0) fail_errno("read", folder);
    if (status.st_uid != 0 && status.st_uid != geteuid()) {
        fail(Code::denied, in_quotes(folder) + " belongs to another user",
             "choose a folder that only root can change");
    }
    const bool is_sticky = may_be_sticky && (status.st_mode & S_ISVTX) != 0;
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !is_sticky) {
        fail(Code::denied, in_quotes(folder) + " can be written by other users",
             "run: chmod go-w " + shell_quoted(folder));
    }
}

// The folder, with its links followed. It is never made here: on a mount that is missing, that
// would put the backups on the very disk that they are meant to outlive.
std::string checked_folder(const std::string& named) {
    std::string folder = real_path(named);
    if (folder.empty() || !is_folder(folder)) {
        fail(Code::bad_value, "there is no folder " + in_quotes(named),
             "mount its file system, or make it");
    }
    require_guarded(folder, false);
    for (std::string above = folder; above != "/";) {
        above = parent_of(above);
        require_guarded(above, true);
    }
    return folder;
}

// One cluster's scheduled backups in one folder.
class BackupSeries {
public:
    BackupSeries(const std::string& folder, const std::string& cluster)
        : folder_(checked_folder(folder)), prefix_(cluster + "-") {}

    std::string path_for(Instant time) const { return folder_ + "/" + prefix_ + stamp_for(time); }

    // Those that were being written or removed when their helper was killed.
    void remove_partial() const {
        for (const std::string& path : paths_ending_in(kPartialSuffix)) {
            if (is_marked(path)) remove_backup(path);
        }
    }

    // `newest` is kept whatever its name, since the date may have been set back.
    void prune(const std::string& newest, int keep) const {
        Strings older = paths_ending_in("");
        std::erase_if(older,
                      [&](const std::string& path) { return path == newest || !is_marked(path); });
        const auto surplus = std::max<std::ptrdiff_t>(std::ssize(older) + 1 - keep, 0);
        older.resize(static_cast<std::size_t>(surplus));

        for (const std::string& path : older) {
            const std::string partial = path + kPartialSuffix;
            if (rename(path.c_str(), partial.c_str()) != 0)
                fail_errno("remove the old backup", path);
            remove_backup(partial);
        }
    }

private:
    static bool is_marked(const std::string& path) { return exists(path + kScheduledMark); }

    // The database goes first, so that the mark stays for as long as there is much to remove.
    static void remove_backup(const std::string& path) {
        remove_large_file(path + "/berth.db");
        remove_tree(path);
    }

    // Oldest first.
    Strings paths_ending_in(std::string_view suffix) const {
        Strings paths;
        for (const FolderEntry& entry : folder_entries(folder_)) {
            std::string_view stamp = entry.name;
            if (!entry.is_folder || !stamp.starts_with(prefix_)) continue;
            stamp.remove_prefix(prefix_.size());
            if (stamp.ends_with(suffix) && is_stamp(stamp.substr(0, stamp.size() - suffix.size())))
                paths.push_back(folder_ + "/" + entry.name);
        }
        std::ranges::sort(paths);
        return paths;
    }

    std::string folder_;
    std::string prefix_;
};

// Good backups must not be pruned to make room for copies of a state that has been damaged.
void require_sound(const std::string& snapshot) {
    bool is_sound = false;
    try {
        is_sound = size_of(snapshot) > 0 && Store(snapshot).is_sound();
    } catch (const Failure& failure) {
        if (failure.error().code != Code::bad_state) throw;
    }
    if (is_sound) return;
    fail(Code::bad_state, "the copy of the state is damaged", "check the controller's disk");
}

void take_scheduled_backup(const Home& home, const Home& state_home, const BackupSeries& series,
                           int keep) {
    series.remove_partial();
    const std::string backup = series.path_for(now());
    const std::string draft = backup + kPartialSuffix;
    if (exists(backup) || exists(draft)) fail(Code::conflict, in_quotes(backup) + " exists");

    try {
        make_folders(draft);
        write_file(draft + kScheduledMark, "");
        const std::string snapshot = take_snapshot(home, state_home, true);
        require_sound(snapshot);
        write_backup(state_home, snapshot, backup);
    } catch (const Failure&) {
        remove_large_file(home.scheduled_snapshot());
        remove_tree(draft);
        throw;
    }
    series.prune(backup, keep);
}

// Once the controller has died or stepped down, the next one starts a backup of its own, which this
// one would disturb. A leader that steps down keeps its process, so the sign is that its socket
// closes.
void die_with_controller() {
    pollfd controller{.fd = STDIN_FILENO, .events = POLLRDHUP};
    TEMP_FAILURE_RETRY(poll(&controller, 1, -1));
    kill(getpid(), SIGKILL);
}

std::string time_ago(Instant then, Instant now) {
    return format_duration(std::max(std::chrono::floor<Seconds>(now - then), Seconds{0})) + " ago";
}

}  // namespace

void run_backup_helper(const Home& home, const Strings& operands) {
    if (operands.size() != 4) fail(Code::usage, "only the controller runs scheduled-backup");
    std::thread(die_with_controller).detach();
    constexpr int kNicest = 19;
    setpriority(PRIO_PROCESS, 0, kNicest);

    Channel controller(duplicate(STDIN_FILENO));
    try {
        take_scheduled_backup(home, Home(operands[0]), BackupSeries(operands[2], operands[1]),
                              parse_positive(operands[3]));
        controller.send(encode(Reply(Done{})));
    } catch (const Failure& failure) {
        controller.send(encode(Reply(failure.error())));
    }
}

Findings examine_backups(const ClusterView& cluster) {
    const BackupSchedule& schedule = cluster.backup_schedule;
    if (!schedule.is_wanted()) return {};
    const BackupStatus status =
        cluster.backups.folder == schedule.folder ? cluster.backups : BackupStatus{};

    Finding finding{.rule = "backups"};
    finding.message = status.last_success
                          ? formatted("the last good backup in {} is from {}", schedule.folder,
                                      time_ago(*status.last_success, cluster.clock))
                          : "there is no backup yet in " + schedule.folder;
    if (!status.problem.empty()) {
        finding.severity = Severity::error;
        finding.message = formatted("backups are failing, and {}", finding.message);
        finding.fix = status.problem;
    } else if (status.last_success &&
               cluster.clock - *status.last_success > (2 * schedule.every) + schedule.timeout) {
        finding.severity = Severity::warning;
        finding.fix = "see the controller's log";
    }
    return {finding};
}

}  // namespace berth
