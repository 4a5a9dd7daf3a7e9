#include "admin/backup.h"

#include <cstdio>

#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "config/setup/membership.h"
#include "controller/core/controller.h"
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

// 0 if the state is gone or damaged, as it may well be.
JobId highest_id_in(const Home& home) {
    try {
        return exists(home.database()) ? Store(home.database()).last_id() : 0;
    } catch (const Failure&) {
        return 0;
    }
}

}  // namespace

void back_up(const Home& home, const std::string& folder) {
    require_controllers_home(home);
    if (exists(folder)) fail(Code::conflict, in_quotes(folder) + " exists", "name a new folder");
    const Fd lock = lock_file(home.run_folder() + "/lock");
    local_cluster(home)->administer({.operation = Operation::snapshot});

    const std::string draft = folder + ".partial";
    if (exists(draft))
        fail(Code::conflict, in_quotes(draft) + " is left from a backup that failed", "remove it");
    make_folders(draft);
    for (const auto& file : settings_files(home)) {
        if (exists(file)) copy_file(file, draft + "/" + base_name(file));
    }

    copy_file(home.snapshot(), draft + "/berth.db");
    remove_tree(home.snapshot());
    sync_folder(draft);
    move_path(draft, folder);
}

void restore(const Home& home, const std::string& folder) {
    require_controllers_home(home);
    const Fd lock = lock_file(home.run_folder() + "/lock");
    if (holder_of(home.pid_file("controller"))) {
        fail(Code::wrong_state, "the controller is running", "stop it first with: berth down");
    }
    if (!exists(folder + "/berth.db")) {
        fail(Code::bad_value, in_quotes(folder) + " is not a backup",
             "name a folder that 'berth backup' made");
    }

    const std::string draft = home.state_folder() + ".restoring";
    remove_tree(draft);
    make_folders(draft);
    copy_file(folder + "/berth.db", draft + "/berth.db");
    {
        Store store(draft + "/berth.db");
        controller::start_new_epoch(store, highest_id_in(home));
        store.commit();
    }

    const std::string old = formatted("{}.until-{}", home.state_folder(), format_utc_time(now()));
    move_path(home.state_folder(), old);
    move_path(draft, home.state_folder());
    make_folders(home.tls_folder());
    for (const auto& file : settings_files(home)) {
        const std::string saved = folder + "/" + base_name(file);
        if (exists(file)) move_path(file, old + "/" + base_name(file));
        if (exists(saved)) replace_file(file, read_file(saved));
    }
}

}  // namespace berth
