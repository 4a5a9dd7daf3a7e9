#include "admin/standby.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "admin/joining.h"
#include "admin/lifecycle.h"
#include "admin/run_files.h"
#include "admin/standby_checks.h"
#include "admin/storage_check.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/connection/cluster.h"
#include "config/setup/setup.h"
#include "controller/core/host_access.h"
#include "controller/server/cluster_authority.h"
#include "controller/standby/shared_folder.h"
#include "controller/store/store.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "os/system.h"
#include "protocol/wire/tcp.h"

namespace berth {
namespace {

using controller::Registration;
using controller::SharedFolder;

constexpr Seconds kReadyTimeout{20};
constexpr Millis kReadyPoll{100};

void refuse_errors(const Findings& findings) {
    for (const Finding& finding : findings) {
        if (finding.severity == Severity::error)
            fail(Code::unsupported, finding.message, finding.fix);
    }
}

std::string invitations_of(const Home& home) { return home.tls_folder() + "/invitations"; }

// The small files that go with the store, beside the secrets.
Strings cluster_files(const Home& home) {
    return {home.site_file(), home.site_source(), home.commit_mark(), home.audit_log()};
}

void copy_over(const std::string& from, const std::string& to) {
    remove_tree(to);
    if (exists(from)) copy_file(from, to);
    sync_folder(parent_of(to));
}

// No controller may be running.
void copy_state(const Home& home, const Home& shared) {
    make_folders(shared.tls_folder());
    replace_file(authority_key_file(shared), read_file(authority_key_file(home)));
    remove_tree(shared.state_folder());
    for (const auto& folder : {shared.state_folder(), shared.log_folder(), invitations_of(shared)})
        make_folders(folder);

    // Opening the store checks it, and closing it moves the WAL's commits into the database.
    {
        const Store store(home.database(), home.commit_mark());
    }
    const Strings from = cluster_files(home);
    const Strings to = cluster_files(shared);
    for (std::size_t i = 0; i < from.size(); ++i) copy_over(from[i], to[i]);
    for (const auto& name : list_folder(invitations_of(home)))
        copy_over(invitations_of(home) + "/" + name, invitations_of(shared) + "/" + name);
    copy_over(home.database() + "-wal", shared.database() + "-wal");
    copy_over(home.database(), shared.database());

    // A site that came from no file, such as that of `berth init --login`, has only this copy.
    if (exists(shared.site_file()) && !exists(shared.site_source()))
        replace_file(shared.site_source(), shared.site_file());

    const Membership own = Membership::stored_in(home);
    Membership{.listen = own.listen, .localhost = host_name()}.store_in(shared);
}

// Whether `shared` is empty, but for what an interrupted move from `home` has left. The first thing
// that a move copies is the key.
bool may_be_written_over(const Home& shared, const Home& home) {
    const std::string key_file = authority_key_file(shared);
    if (const auto key = try_read_file(key_file))
        return key == try_read_file(authority_key_file(home));

    const auto is_keys_draft = [&](const std::string& name) {
        return name.starts_with(base_name(key_file));
    };
    const auto is_leftover = [&](const std::string& name) {
        if (name == base_name(shared.tls_folder()))
            return std::ranges::all_of(list_folder(shared.tls_folder()), is_keys_draft);
        return name == "lost+found" || name.starts_with(".lock-check-");
    };
    return std::ranges::all_of(list_folder(shared.root()), is_leftover);
}

// So that nothing here can be taken for the cluster's state, or started as a second cluster.
void set_own_state_aside(const Home& home) {
    if (!exists(home.database())) return;
    for (const auto& file : cluster_files(home)) remove_tree(file);
    remove_tree(authority_key_file(home));
    remove_tree(invitations_of(home));
    const std::string aside = formatted("{}.until-{}", home.state_folder(), format_utc_time(now()));
    if (rename(home.state_folder().c_str(), aside.c_str()) != 0)
        fail_errno("move", home.state_folder());
}

std::vector<Address> addresses_in(SharedFolder& folder) {
    std::vector<Address> addresses;
    for (const Registration& each : folder.registrations()) addresses.push_back(each.address);
    return addresses;
}

// Every controller's host has one.
Address listen_address(const Membership& membership) {
    return membership.listen.value_or(Address{});
}

Registration registration_of(const Home& home, const Membership& membership) {
    return {.name = membership.node,
            .address = controller::advertised_address(listen_address(membership)),
            .key = own_key_fingerprint(home)};
}

// The host issues its own certificate, since it has the authority's key. The leader makes it a node
// when it sees the registration, so this works while no controller leads, too.
void register_host(const Home& home, SharedFolder& folder, const Membership& membership) {
    const controller::ClusterAuthority authority(folder.home(), listen_address(membership));
    const Registration registration = registration_of(home, membership);
    replace_file(
        node_certificate_file(home),
        authority.certify(membership.node, tls::public_half(read_file(node_key_file(home))), now(),
                          Setup::stored_in(folder.home()).site().certificate_lifetime));
    folder.add(registration);
    KnownControllers{.addresses = addresses_in(folder)}.store_in(home);
}

Membership membership_in(const SharedFolder& folder, const std::string& name,
                         const Address& listen) {
    return {.listen = listen,
            .controller = controller::advertised_address(listen),
            .pin = controller::ClusterAuthority(folder.home(), listen).keys().pin(),
            .node = name,
            .shared = folder.home().root()};
}

// So that `berth reload` with no file finds the last one, whichever controller was told of it.
void link_site_source(const Home& home, const Home& shared) {
    remove_tree(home.site_source());
    if (symlink(shared.site_source().c_str(), home.site_source().c_str()) != 0)
        fail_errno("make", home.site_source());
}

void require_no_other_cluster(const Home& home, const Membership& before,
                              const Membership& wanted) {
    const bool has_own = before.shared.empty() && exists(home.database());
    if (has_own || (before.controller && before.pin != wanted.pin)) {
        fail(Code::conflict, formatted("'{}' belongs to another cluster", home.root()),
             "run 'berth down', and move that folder away");
    }
}

// A registration replaces the one of the same name, as it must for a host that was reinstalled.
void require_name_is_free(SharedFolder& folder, const Registration& wanted) {
    for (const Registration& other : folder.registrations()) {
        if (other.name != wanted.name &&
            (other.key == wanted.key || other.address == wanted.address)) {
            fail(Code::conflict, formatted("this host is already the controller {}", other.name),
                 formatted("to rename it, first run: berth remove {}", other.name));
        }
        if (other.name == wanted.name && other.key != wanted.key &&
            is_running(folder, other.name)) {
            fail(Code::conflict, formatted("another host is the controller {}", other.name),
                 "give this one a name of its own with --name");
        }
    }
}

// This host's own controller may be leading, and so have the port.
void require_free_port(const Home& home, const Address& listen) {
    if (try_listen_on(listen)) return;
    const int error = errno;
    if (error == EADDRINUSE && is_daemon_running(home, "controller")) return;
    fail(Code::system, formatted("cannot listen on {}: {}", listen.text(), errno_text(error)),
         "choose another address with --listen HOST:PORT");
}

// The leader refuses a name that another node has. It also shows that this host can reach it.
void join_with_own_invitation(const Home& home, SharedFolder& folder,
                              const Membership& membership) {
    constexpr Seconds kLifetime{600};
    const std::string secret =
        controller::Invitations(folder.home()).make({.role = Role::login}, kLifetime);
    certificate_from(addresses_in(folder), membership.pin,
                     {.secret = secret,
                      .node = membership.node,
                      .public_key = tls::public_half(read_file(node_key_file(home)))});
}

// Whether the leader accepts this host's agent as it is. It does after a restore to an empty
// folder, which loses the registrations and keeps the nodes.
bool is_still_a_node(const Home& home) {
    try {
        bring_up(home, Setup::stored_in(home));
        return true;
    } catch (const Failure&) {
        return false;
    }
}

// Returns whether there was anything to do.
bool add_to_controllers(const Home& home, SharedFolder& folder, const Membership& membership) {
    const Membership before = Membership::stored_in(home);
    const Registration wanted = registration_of(home, membership);
    const std::vector<Registration> registered = folder.registrations();
    const Registration* namesake = find_named(registered, wanted.name);
    // Other controllers may have been added while this host was off.
    const bool knows_all = KnownControllers::stored_in(home).addresses == addresses_in(folder);
    if (before.text() == membership.text() && namesake != nullptr && *namesake == wanted &&
        knows_all)
        return false;

    require_fit_storage(membership.shared);
    refuse_errors(examine_locks_between_hosts(folder));
    require_name_is_free(folder, wanted);
    // A standby would otherwise find out only when it is needed.
    require_free_port(home, listen_address(membership));
    const bool is_plain_node = before.controller && before.shared.empty();
    if (namesake == nullptr && !is_plain_node && folder.is_locked()) {
        // Joining again would make a compute node a login node.
        const bool has_joined = before.node == membership.node && is_still_a_node(home);
        if (!has_joined) join_with_own_invitation(home, folder, membership);
    }

    bring_down(home);
    register_host(home, folder, membership);
    membership.store_in(home);
    link_site_source(home, folder.home());
    return true;
}

// The leader refuses a reinstalled host's new key until it next reads the registrations.
bool bring_up_once_enrolled(const Home& home) {
    for (const Deadline deadline(kReadyTimeout);; pause_for(kReadyPoll)) {
        try {
            return bring_up(home, Setup::stored_in(home));
        } catch (const Failure& failure) {
            if (failure.error().code != Code::denied || deadline.passed()) throw;
        }
    }
}

// The leader's advice to a host that it refuses is for a plain node.
bool bring_up_controllers_host(const Home& home) {
    try {
        return bring_up(home, Setup::stored_in(home));
    } catch (const Failure& failure) {
        if (failure.error().code == Code::denied) {
            failure.error().fix = "to add this host again, run: berth standby " +
                                  shell_quoted(state_home_of(home).root());
        }
        throw;
    }
}

void wait_until_ready(const Home& home, const std::string& name) {
    std::string problem = "the leader has not seen it in the shared folder";
    for (const Deadline deadline(kReadyTimeout); !deadline.passed(); pause_for(kReadyPoll)) {
        const ClusterView cluster = local_cluster(home)->describe();
        const ControllerInfo* own = find_named(cluster.controllers, name);
        if (own == nullptr) continue;
        if (own->state != ControllerState::not_ready) return;
        problem = own->problem;
    }
    fail(Code::system, formatted("{} is not ready to take over: {}", name, problem),
         "run 'berth doctor' here");
}

}  // namespace

std::string own_key_fingerprint(const Home& home) {
    return tls::fingerprint_of_key(tls::public_half(load_or_make_key(home, node_key_file(home))));
}

void require_fit_storage(const std::string& folder) {
    refuse_errors(examine_shared_storage(folder));
}

void complete_shared_folder(const Home& home, SharedFolder& folder) {
    make_folders(folder.home().log_folder());
    make_folders(invitations_of(folder.home()));
    register_host(home, folder, Membership::stored_in(home));
}

void prepare_shared_folder(const Home& home, const std::string& folder) {
    const Membership membership = Membership::stored_in(home);
    if (membership.shared == folder) return;
    if (!membership.shared.empty()) {
        fail(Code::conflict, "the state is already in " + in_quotes(membership.shared),
             "to move it, see administrators/standby.md in the manual");
    }
    if (membership.controller) {
        fail(Code::conflict, "this host has joined " + membership.controller->text(),
             "run this on the controller's host");
    }
    if ((folder + "/").starts_with(home.root() + "/") || contains(folder, "\n")) {
        fail(Code::bad_value, in_quotes(folder) + " cannot be the shared folder",
             formatted("name one that is outside '{}', and that the other hosts mount",
                       home.root()));
    }
    // Only the last folder is made, so that a missing mount is not papered over.
    if (!is_folder(parent_of(folder))) {
        fail(Code::bad_value, formatted("there is no folder '{}'", parent_of(folder)),
             "mount the shared storage first");
    }
    make_folders(folder);

    const Home shared(folder);
    if (SharedFolder(shared).has_been_led()) {
        fail(Code::conflict, in_quotes(folder) + " already holds a cluster",
             formatted("to make this host a standby of it, run: berth standby {}",
                       shell_quoted(folder)));
    }
    if (!may_be_written_over(shared, home))
        fail(Code::conflict, in_quotes(folder) + " is not empty", "name a new folder");
    require_fit_storage(folder);
}

bool move_state_to(const Home& home, const std::string& folder) {
    const Membership before = Membership::stored_in(home);
    SharedFolder shared{Home(folder)};
    const bool has_moved = before.shared == folder;
    if (!has_moved) {
        bring_down(home);
        // What a controller committed after the copy would be lost, so `berth up` must wait.
        const Fd lock = lock_file(home.run_folder() + "/lock");
        if (is_daemon_running(home, "controller"))
            fail(Code::conflict, "the controller has been started meanwhile", "run this again");
        copy_state(home, shared.home());
        const Membership membership = membership_in(shared, host_name(), listen_address(before));
        register_host(home, shared, membership);
        // Until this is on disk, the host's own state is the cluster's.
        membership.store_in(home);
    }
    set_own_state_aside(home);
    link_site_source(home, shared.home());
    return bring_up(home, Setup::stored_in(home)) || !has_moved;
}

bool become_standby(const Home& home, const StandbyOptions& options) {
    SharedFolder folder{Home(options.folder)};
    if (!folder.has_been_led()) {
        fail(Code::bad_value,
             formatted("'{}' holds no cluster that this user can read", options.folder),
             "mount the shared storage here; if there is none yet, run on the controller's host: "
             "berth init --shared FOLDER");
    }
    const Membership before = Membership::stored_in(home);
    const Address usual{.port =
                            Membership::stored_in(folder.home()).listen.value_or(Address{}).port};
    const Membership membership = membership_in(
        folder, options.name.value_or(before.node.empty() ? host_name() : before.node),
        options.listen.value_or(before.listen.value_or(usual)));
    require_no_other_cluster(home, before, membership);
    controller::check_node_name(membership.node, {});
    if (before.controller && before.shared.empty() && before.node != membership.node) {
        fail(Code::conflict, "this host has joined as " + before.node,
             "leave out --name, or first use: berth rename");
    }

    const bool is_new = add_to_controllers(home, folder, membership);
    const bool has_changed = bring_up_once_enrolled(home) || is_new;
    wait_until_ready(home, membership.node);
    return has_changed;
}

bool bring_up_with_standbys(const Home& home, const std::string& site) {
    if (site.empty()) return bring_up_controllers_host(home);

    const Setup wanted = Setup::named(site);
    if (!wanted.text) {
        fail(Code::conflict, "a cluster with standbys cannot go back to having no site file",
             "name a site file");
    }
    const std::string text = *wanted.text;
    const bool has_started = bring_up_controllers_host(home);
    if (text == Setup::stored_in(state_home_of(home)).text) return has_started;

    local_cluster(home)->administer({.operation = Operation::reload,
                                     .text = text,
                                     .file = resolve_path(current_folder(), wanted.file)});
    return true;
}

}  // namespace berth
