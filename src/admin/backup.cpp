#include "admin/backup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "admin/run_files.h"
#include "admin/systemd.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "config/setup/membership.h"
#include "controller/core/controller.h"
#include "controller/store/commit_mark.h"
#include "controller/store/store.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"

namespace berth {
namespace {

Strings settings_files(const Home& home) {
    return {home.site_file(), home.emulation_mark(), home.network_file(), authority_key_file(home)};
}

void move_path(const std::string& from, const std::string& to) {
    if (rename(from.c_str(), to.c_str()) != 0) fail_errno("move", from);
    sync_folder(parent_of(to));
}

void require_controllers_home(const Home& home) {
    prepare_home(home);
    if (!Membership::stored_in(home).controller) return;
    fail(Code::unsupported, "this host keeps none of the cluster's state",
         "run this on the controller's host");
}

// Copies the state's database to `copy`, and returns how far that has come. Empty if the copy is
// damaged, as it may well be.
std::optional<CommitMark> copy_state(const Home& home, const std::string& copy, bool with_wal) {
    remove_tree(copy);
    remove_tree(copy + "-wal");
    if (size_of(home.database()) == 0) return std::nullopt;
    copy_file(home.database(), copy);
    if (with_wal && exists(home.database() + "-wal"))
        copy_file(home.database() + "-wal", copy + "-wal");

    try {
        Store store(copy);
        if (!store.is_sound()) return std::nullopt;
        return CommitMark{.commits = store.commit_count(), .last_id = store.last_id()};
    } catch (const Failure& failure) {
        if (failure.error().code != Code::bad_state) throw;
        return std::nullopt;
    }
}

// Leaves at `copy` the latest state that can be read, or nothing. A WAL that has been cut short
// may be older than the database, so the database is also tried without it.
void salvage(const Home& home, const std::string& copy) {
    const auto alone = copy_state(home, copy, false);
    const auto with_wal = copy_state(home, copy, true);
    if (with_wal && (!alone || with_wal->commits >= alone->commits)) return;

    const bool is_readable = copy_state(home, copy, false).has_value();
    if (!is_readable) remove_tree(copy);
}

// 0 if the state is gone or damaged.
JobId highest_id_in(const Home& home) {
    try {
        return size_of(home.database()) > 0 ? Store(home.database()).last_id() : 0;
    } catch (const Failure&) {
        return 0;
    }
}

Instant last_written(const std::string& database) {
    const auto latest = std::max(changed_at(database), changed_at(database + "-wal"));
    return std::min(latest.value_or(now()), now());
}

void restore_settings(const Home& home, const std::string& backup, const std::string& old) {
    make_folders(home.tls_folder());
    for (const auto& file : settings_files(home)) {
        const std::string saved = backup + "/" + base_name(file);
        if (exists(file)) move_path(file, old + "/" + base_name(file));
        if (exists(saved)) replace_file(file, read_file(saved));
    }
}

// systemd may be about to start a controller that is not running at this moment.
bool is_controller_up(const Home& home) {
    return is_daemon_running(home, "controller") ||
           (systemd::manages(home) && !systemd::status_of(systemd::kControllerUnit).is_stopped);
}

// Tells one version of a file from another.
std::string stamp_of(const std::string& file) {
    const Instant changed = changed_at(file).value_or(Instant{});
    return formatted("{} {} {}\n", file, size_of(file), changed.time_since_epoch().count());
}

// What a restore from `folder` read, and what it left. Any later commit changes this text.
std::string restore_record(const Home& home, const std::string& folder) {
    Strings files = settings_files(home);
    files.insert(files.end(), {folder + "/berth.db", home.database(), home.database() + "-wal"});
    std::string record;
    for (const auto& file : files) record += stamp_of(file);
    return record;
}

// The controller does not sync its snapshot. Left alone, the kernel would write it all out in one
// burst, and commits would wait behind that. So it is written out here, a piece at a time.
void write_back_while_it_grows(const std::stop_token& is_whole, const std::string& path) {
    constexpr off_t kPiece = off_t{2} << 20U;
    constexpr unsigned kWriteAndWait =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    for (off_t written = 0;;) {
        const bool is_last_look = is_whole.stop_requested();
        if (std::cmp_greater_equal(size_of(path), written + kPiece)) {
            sync_file_range(Fd::try_open(path, O_RDONLY).get(), written, kPiece, kWriteAndWait);
            written += kPiece;
        } else if (is_last_look) {
            return;
        } else {
            pause_for(Millis{5});
        }
    }
}

}  // namespace

void remove_large_file(const std::string& path) {
    constexpr off_t kPiece = off_t{8} << 20U;
    const Fd file = Fd::try_open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
    remove_tree(path);

    // A file that has another name, as after `cp -al`, must keep its content.
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0 || status.st_nlink > 0) return;
    for (off_t size = status.st_size - kPiece; size > 0; size -= kPiece) {
        if (ftruncate(file.get(), size) != 0 || fsync(file.get()) != 0) return;
    }
}

std::string take_snapshot(const Home& home, const Home& state_home, bool is_scheduled) {
    std::string snapshot = is_scheduled ? home.scheduled_snapshot() : state_home.snapshot();
    make_folders(parent_of(snapshot));
    // Otherwise the controller would have to, if a backup that was killed has left one.
    remove_large_file(snapshot);
    const std::jthread writer(write_back_while_it_grows, snapshot);
    local_cluster(home)->administer(
        {.operation = Operation::snapshot, .is_scheduled = is_scheduled});
    return snapshot;
}

void write_backup(const Home& state_home, const std::string& snapshot, const std::string& folder) {
    const std::string draft = folder + kPartialSuffix;
    make_folders(draft);
    try {
        for (const auto& file : settings_files(state_home)) {
            if (exists(file)) copy_file(file, draft + "/" + base_name(file));
        }
        copy_file(snapshot, draft + "/berth.db");
        sync_folder(draft);
        move_path(draft, folder);
    } catch (const Failure&) {
        remove_tree(draft);
        remove_large_file(snapshot);
        throw;
    }
    remove_large_file(snapshot);
}

void back_up(const Home& home, const std::string& folder) {
    require_controllers_home(home);
    if (exists(folder)) fail(Code::conflict, in_quotes(folder) + " exists", "name a new folder");
    const Fd lock = lock_file(home.run_folder() + "/lock");
    if (const std::string draft = folder + kPartialSuffix; exists(draft))
        fail(Code::conflict, in_quotes(draft) + " is left from a backup that failed", "remove it");
    write_backup(home, take_snapshot(home, home, false), folder);
}

bool restore(const Home& home, const std::string& folder) {
    require_controllers_home(home);
    const Fd lock = lock_file(home.run_folder() + "/lock");
    if (is_controller_up(home)) {
        fail(Code::wrong_state, "the controller is running", "stop it first with: berth down");
    }
    const bool is_own_state = real_path(folder) == real_path(home.state_folder());
    if (!is_own_state && !exists(folder + "/berth.db")) {
        fail(Code::bad_value, in_quotes(folder) + " is not a backup",
             "name a folder that 'berth backup' made");
    }

    const std::string record = home.state_folder() + "/restored";
    if (try_read_file(record) == restore_record(home, folder)) return false;

    const std::string draft = home.state_folder() + ".restoring";
    remove_tree(draft);
    make_folders(draft);
    const CommitMark mark = CommitMark::read(home.commit_mark());
    if (is_own_state) {
        salvage(home, draft + "/berth.db");
    } else {
        copy_file(folder + "/berth.db", draft + "/berth.db");
    }
    {
        Store store(draft + "/berth.db");
        controller::prepare_restored_state(
            store,
            {.highest_known_id = std::max(mark.last_id, is_own_state ? 0 : highest_id_in(home)),
             .backed_up = last_written(folder + "/berth.db"),
             .now = now()});
        store.set_commit_count(mark.commits + 1);
        store.commit();
    }

    std::string old = formatted("{}.until-{}", home.state_folder(), format_utc_time(now()));
    while (exists(old)) old += "+";
    move_path(home.state_folder(), old);
    move_path(draft, home.state_folder());
    if (!is_own_state) restore_settings(home, folder, old);
    write_file(record, restore_record(home, folder));
    return true;
}

}  // namespace berth
