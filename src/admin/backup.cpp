#include "admin/backup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>
#include <utility>

#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "config/setup/membership.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"

namespace berth {
namespace {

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

// A removed file may still have another name, as after `cp -al`, or be open in a program that is
// copying it elsewhere. The kernel gives a write lease only to a file's sole opener.
bool is_only_reference(const Fd& removed) {
    struct stat status{};
    if (fstat(removed.get(), &status) != 0 || status.st_nlink > 0) return false;
    if (fcntl(removed.get(), F_SETLEASE, F_WRLCK) != 0) return false;
    fcntl(removed.get(), F_SETLEASE, F_UNLCK);
    return true;
}

}  // namespace

Strings settings_files(const Home& home) {
    return {home.site_file(), home.emulation_mark(), home.network_file(), authority_key_file(home)};
}

void move_path(const std::string& from, const std::string& to) {
    if (rename(from.c_str(), to.c_str()) != 0) fail_errno("move", from);
    sync_folder(parent_of(to));
}

void require_controllers_home(const Home& home) {
    prepare_home(home);
    if (Membership::stored_in(home).runs_controller()) return;
    fail(Code::unsupported, "this host keeps none of the cluster's state",
         "run this on the controller's host");
}

void remove_large_file(const std::string& path) {
    constexpr off_t kPiece = off_t{8} << 20U;
    const Fd file = Fd::try_open(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
    const auto whole = static_cast<off_t>(size_of(path));
    remove_tree(path);

    if (!file || !is_only_reference(file)) return;
    for (off_t size = whole - kPiece; size > 0; size -= kPiece) {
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
    // Another host may have written it, and an NFS client remembers that a name was missing.
    list_folder(parent_of(snapshot));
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
    const Home state_home = state_home_of(home);
    // The snapshot has one name, which the hosts of all the controllers share.
    const Fd lock =
        lock_file(state_home.root() == home.root() ? home.run_folder() + "/lock"
                                                   : state_home.root() + "/backup.lock");
    if (const std::string draft = folder + kPartialSuffix; exists(draft))
        fail(Code::conflict, in_quotes(draft) + " is left from a backup that failed", "remove it");
    write_backup(state_home, take_snapshot(home, state_home, false), folder);
}

}  // namespace berth
