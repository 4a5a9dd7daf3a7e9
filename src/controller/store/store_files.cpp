// How the Store makes sure that its commits are in the files that the next controller will open.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/format.h"
#include "base/paths.h"
#include "controller/store/commit_mark.h"
#include "controller/store/migrations.h"
#include "controller/store/store.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/log.h"
#include "os/pid_file.h"

namespace berth {
namespace {

// SQLite would make a new database in the place of one that is missing.
std::string present_database(const std::string& path, const std::string& mark) {
    if (size_of(path) > 0 || CommitMark::read(mark).commits == 0) return path;
    fail(Code::bad_state,
         formatted("'{}' is missing or empty, though this cluster has run before", path),
         how_to_restore(path));
}

void move_file(const std::string& from, const std::string& to) {
    if (rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) fail_errno("move", from);
}

}  // namespace

Store::Store(const std::string& path, std::string mark, std::function<void()> confirm_lead)
    : database_(present_database(path, mark)),
      mark_(std::move(mark)),
      confirm_lead_(std::move(confirm_lead)) {
    set_up_connection();
}

void Store::set_up_connection() {
    if (confirm_lead_) {
        // SQLite would remove the WAL by name as it closes, when that may be the next leader's.
        database_.leave_files_alone();
        // The last leader's locks are not all released at the same moment.
        database_.script("PRAGMA busy_timeout = 3000");
    }
    // With an exclusive lock the WAL needs no shared memory, which NFS cannot give.
    database_.script(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
    // A short WAL is soon reused, so that commits on a full disk need no new room.
    database_.script("PRAGMA wal_autocheckpoint = 64");
    refuse_if_behind_mark();
    if (confirm_lead_) lock_wal();
    migrate(database_, migrations());
    files_ = present_files();
}

// Shared storage refuses the writes of a host that has lost its locks, but only to the files that
// were locked. SQLite locks the database, and commits to the WAL.
void Store::lock_wal() {
    const std::string wal = database_.path() + "-wal";
    wal_lock_ = Fd::open(wal, O_RDWR);
    if (!try_lock_whole(wal_lock_, wal))
        fail(Code::wrong_state, in_quotes(wal) + " is locked by another process");
    // The lock of the lead may have been lost before these two were taken.
    confirm_lead_();
}

// The count is a row of SQLite's own table of counters, which every format has.
std::int64_t Store::commit_count() {
    if (!database_.number("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'")) return 0;
    return database_.number("SELECT seq FROM sqlite_sequence WHERE name = 'commits'").value_or(0);
}

void Store::set_commit_count(std::int64_t count) {
    write("DELETE FROM sqlite_sequence WHERE name = 'commits'", {});
    write("INSERT INTO sqlite_sequence VALUES ('commits', ?)", {count});
}

void Store::refuse_if_behind_mark() {
    const CommitMark mark = CommitMark::read(mark_);
    const std::int64_t lost = mark.commits - commit_count();
    if (lost <= 0) return;

    database_.leave_files_alone();
    fail(Code::bad_state,
         formatted("'{}' has lost its last {}: its WAL was removed or cut short, or it is an old "
                   "copy",
                   database_.path(), counted(lost, "commit")),
         how_to_restore(database_.path()));
}

bool Store::is_sound() {
    bool is_ok = false;
    database_.run("PRAGMA integrity_check(1)", {},
                  [&](const Database::Row& row) { is_ok = row.bytes(0) == "ok"; });
    return is_ok;
}

void Store::commit() {
    if (!has_changes()) return;
    if (mark_.empty()) {
        write("COMMIT", {});
        return;
    }

    refuse_if_cut_short();
    const CommitMark mark{.commits = commit_count() + 1, .last_id = last_id()};
    set_commit_count(mark.commits);
    write("COMMIT", {});
    keep_on_disk();
    mark.write(mark_);
}

void Store::keep_on_disk() {
    if (has_changes() || mark_.empty()) return;
    refuse_if_cut_short();

    const Files present = present_files();
    const auto is_replaced = [](const FileStatus& before, const FileStatus& now) {
        return before.inode != 0 && before.inode != now.inode;
    };
    if (!is_replaced(files_.database, present.database) && !is_replaced(files_.wal, present.wal)) {
        files_ = present;
        return;
    }

    // The files of a later leader must not be written over.
    if (confirm_lead_) confirm_lead_();
    try {
        write_files_again();
    } catch (const Failure& failure) {
        give_up(
            formatted("'{}' or its WAL was removed under the controller, which cannot write it "
                      "again: {}",
                      database_.path(), failure.what()));
    }
}

Store::Files Store::present_files() const {
    const auto status_of = [](const std::string& path) {
        struct stat status{};
        if (stat(path.c_str(), &status) != 0) return FileStatus{};
        return FileStatus{.inode = status.st_ino, .size = status.st_size};
    };
    return {.database = status_of(database_.path()), .wal = status_of(database_.path() + "-wal")};
}

// SQLite never makes either file shorter while it is open, and would go on writing past the gap.
void Store::refuse_if_cut_short() {
    const auto is_shorter = [](const FileStatus& before, const FileStatus& now) {
        return before.inode == now.inode && now.size < before.size;
    };
    const Files present = present_files();
    if (is_shorter(files_.database, present.database) || is_shorter(files_.wal, present.wal))
        give_up(formatted("'{}' or its WAL was cut short under the controller", database_.path()));
}

// The connection still has the removed files open, so nothing has been lost yet.
void Store::write_files_again() {
    const std::string path = database_.path();
    const std::string folder = parent_of(path);
    // Only this one folder is made. If the folder above has gone too, that was meant.
    if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) fail_errno("make the folder", folder);

    const std::string draft = path + ".new";
    snapshot(draft);
    if (fsync(Fd::open(draft, O_RDONLY).get()) != 0) fail_errno("write", draft);

    const std::string aside = formatted("{}.until-{}", path, format_utc_time(now()));
    const Files present = present_files();
    // A file that someone has put in the place of ours is kept.
    if (present.wal.inode != files_.wal.inode) move_file(path + "-wal", aside + "-wal");
    if (present.database.inode != files_.database.inode) move_file(path, aside);
    remove_tree(path + "-wal");
    move_file(draft, path);
    sync_folder(folder);

    database_.leave_files_alone();
    database_.reopen();
    set_up_connection();
    log_warning(
        formatted("'{}' or its WAL was removed or replaced, and has been written again "
                  "with nothing lost",
                  path));
}

void Store::give_up(std::string message) {
    database_.leave_files_alone();
    damage_ = {.code = Code::bad_state,
               .message = std::move(message),
               .fix = "run 'berth up', which says whether anything was lost"};
    fail(*damage_);
}

}  // namespace berth
