#include "admin/restore.h"

#include <algorithm>

#include "admin/backup.h"
#include "admin/run_files.h"
#include "admin/standby.h"
#include "admin/storage_check.h"
#include "admin/systemd.h"
#include "base/format.h"
#include "base/paths.h"
#include "config/setup/membership.h"
#include "controller/core/controller.h"
#include "controller/standby/shared_folder.h"
#include "controller/store/commit_mark.h"
#include "controller/store/store.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "os/system.h"
#include "protocol/tls/keys.h"

namespace berth {
namespace {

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

// `network` takes the place of the backup's own.
void restore_settings(const Home& home, const std::string& backup, const std::string& old,
                      const Membership& network) {
    make_folders(home.tls_folder());
    for (const auto& file : settings_files(home)) {
        const std::string saved = backup + "/" + base_name(file);
        if (exists(file)) move_path(file, old + "/" + base_name(file));
        if (file == home.network_file()) {
            if (network.listen) network.store_in(home);
        } else if (exists(saved)) {
            replace_file(file, read_file(saved));
        }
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

struct Restoration {
    std::string backup;
    Home target;
    Membership network;  // for the target
    // A node that had joined, as one of several controllers, and is now on the only one's host.
    std::string local_node;
};

std::string saved_key_in(const std::string& backup) {
    return resolve_path(backup, base_name(authority_key_file(Home(backup))));
}

bool is_salvage(const std::string& backup, const Home& target) {
    return exists(backup) && real_path(backup) == real_path(target.state_folder());
}

void prepare_draft(const Restoration& plan, const std::string& database) {
    const Home& home = plan.target;
    const bool is_own_state = is_salvage(plan.backup, home);
    const CommitMark mark = CommitMark::read(home.commit_mark());
    if (is_own_state) {
        salvage(home, database);
    } else {
        copy_file(plan.backup + "/berth.db", database);
    }

    Store store(database);
    controller::prepare_restored_state(
        store, {.highest_known_id = std::max(mark.last_id, is_own_state ? 0 : highest_id_in(home)),
                .backed_up = last_written(plan.backup + "/berth.db"),
                .now = now()});
    for (Node& node : store.nodes()) {
        if (node.name != plan.local_node) continue;
        node.key.clear();
        store.put(node);
    }
    store.set_commit_count(mark.commits + 1);
    store.commit();
}

bool replace_state(const Restoration& plan) {
    const Home& home = plan.target;
    const std::string record = home.state_folder() + "/restored";
    if (try_read_file(record) == restore_record(home, plan.backup)) return false;

    const bool is_own_state = is_salvage(plan.backup, home);
    const std::string draft = home.state_folder() + ".restoring";
    remove_tree(draft);
    make_folders(draft);
    prepare_draft(plan, draft + "/berth.db");

    std::string old = formatted("{}.until-{}", home.state_folder(), format_utc_time(now()));
    while (exists(old)) old += "+";
    make_folders(home.state_folder());
    move_path(home.state_folder(), old);
    move_path(draft, home.state_folder());
    if (!is_own_state) restore_settings(home, plan.backup, old, plan.network);
    write_file(record, restore_record(home, plan.backup));
    return true;
}

bool is_backup_of_own_cluster(const Membership& own, const std::string& backup) {
    const auto key = try_read_file(saved_key_in(backup));
    return key && tls::Authority(*key).pin() == own.pin;
}

// No controller can lead from the folder while this process has it.
void take_leaders_lock(controller::SharedFolder& folder) {
    const bool has_lock = folder.try_lock();
    if (has_lock) return;
    fail(Code::wrong_state, "the controller of another host is running",
         "first run 'berth down' on every controller's host, the leader's last");
}

bool restore_on_own_disk(const Home& home, const std::string& backup) {
    const Membership own = Membership::stored_in(home);
    const Membership saved = Membership::stored_in(Home(backup));
    const bool was_shared = !saved.localhost.empty();
    // The address in a shared folder is that of its first controller.
    const bool keeps_address = was_shared && own.listen;
    const bool has_changed =
        replace_state({.backup = backup,
                       .target = home,
                       .network = {.listen = keeps_address ? own.listen : saved.listen},
                       .local_node = was_shared ? host_name() : ""});
    if (own.shared.empty()) return has_changed;

    for (const auto& file : {node_key_file(home), node_certificate_file(home), home.site_source()})
        remove_tree(file);
    KnownControllers{}.store_in(home);
    return true;
}

bool is_within_reach(const controller::SharedFolder& folder) {
    // This comes first, since it gives up on storage that hangs.
    const Findings findings = examine_shared_storage(folder.home().root());
    return std::ranges::find(findings, Severity::error, &Finding::severity) == findings.end() &&
           folder.has_been_led();
}

// The state in the shared folder stays behind. A controller that led from it would be a second
// leader of the same nodes, and run the same jobs again, so none is left registered there. That
// cannot be done if the storage is away, which may be the very reason for leaving it.
bool restore_and_leave_shared_folder(const Home& home, const std::string& backup) {
    const Membership own = Membership::stored_in(home);
    controller::SharedFolder folder{Home(own.shared)};
    if (!is_backup_of_own_cluster(own, backup) || !is_within_reach(folder))
        return restore_on_own_disk(home, backup);

    take_leaders_lock(folder);
    const std::vector<controller::Registration> registered = folder.registrations();
    const bool has_changed = restore_on_own_disk(home, backup);
    for (const controller::Registration& each : registered) folder.unregister(each.name);
    return has_changed;
}

// The folder may be a new and empty one, if the storage itself was lost.
bool restore_on_shared_storage(const Home& home, const std::string& backup) {
    const Membership own = Membership::stored_in(home);
    controller::SharedFolder folder{Home(own.shared)};
    require_fit_storage(own.shared);
    if (!is_salvage(backup, folder.home()) && !is_backup_of_own_cluster(own, backup)) {
        fail(Code::conflict, in_quotes(backup) + " is a backup of another cluster",
             "to make this host that cluster's only controller, add --alone");
    }
    take_leaders_lock(folder);

    Membership network = Membership::stored_in(folder.home());
    if (!network.listen) network = Membership::stored_in(Home(backup));
    if (network.localhost.empty()) network.localhost = host_name();
    const bool has_changed =
        replace_state({.backup = backup, .target = folder.home(), .network = network});
    complete_shared_folder(home, folder);
    return has_changed;
}

}  // namespace

bool restore(const Home& home, const std::string& folder, bool alone) {
    require_controllers_home(home);
    const Fd lock = lock_file(home.run_folder() + "/lock");
    if (is_controller_up(home)) {
        fail(Code::wrong_state, "the controller is running", "stop it first with: berth down");
    }

    const Home target = alone ? home : state_home_of(home);
    const bool is_leaving = alone && !Membership::stored_in(home).shared.empty();
    // A host that leaves the shared folder has nothing of its own to keep, not even the key.
    const bool is_complete = is_leaving
                                 ? exists(folder + "/berth.db") && exists(saved_key_in(folder))
                                 : exists(folder + "/berth.db") || is_salvage(folder, target);
    if (!is_complete) {
        fail(Code::bad_value, in_quotes(folder) + " is not a backup",
             "name a folder that 'berth backup' made");
    }
    if (is_leaving) return restore_and_leave_shared_folder(home, folder);
    return target.root() == home.root() ? restore_on_own_disk(home, folder)
                                        : restore_on_shared_storage(home, folder);
}

}  // namespace berth
