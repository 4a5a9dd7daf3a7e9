#include "config/setup/membership.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "os/files.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

std::string controllers_file(const Home& home) { return home.root() + "/known-controllers"; }

void require_owner(const Home& home, uid_t owner) {
    if (owner == geteuid()) return;
    fail(Code::denied, formatted("the cluster in '{}' belongs to another user", home.root()),
         formatted("run this {}; for a cluster of your own, set BERTH_HOME to a folder of yours",
                   owner == 0 ? "with sudo" : "as that user"));
}

void make_own_folder(const Home& home, const std::string& folder, bool passable) {
    struct stat status{};
    const bool is_new = stat(folder.c_str(), &status) != 0;
    // A user may keep a cluster in a folder that others own. Root may not, since the owner could
    // then redirect what root writes.
    const bool must_be_ours = geteuid() == 0 || folder != home.root();
    if (!is_new && must_be_ours) require_owner(home, status.st_uid);

    const unsigned mode = passable && geteuid() == 0 ? 0711 : 0700;
    const mode_t mask = umask(0);
    make_folders(folder, mode);
    umask(mask);
    if (!is_new && geteuid() == 0 && (status.st_mode & mode) != mode)
        chmod(folder.c_str(), status.st_mode | mode);
}

}  // namespace

Membership Membership::stored_in(const Home& home) {
    Membership membership;
    if (!exists(home.network_file())) return membership;
    for (const auto& line : items(read_file(home.network_file()), "\n")) {
        const auto [key, value, found] = cut(line, ' ');
        if (key == "listen") membership.listen = Address::parse(value);
        if (key == "controller") membership.controller = Address::parse(value);
        if (key == "pin") membership.pin = value;
        if (key == "node") membership.node = value;
        if (key == "shared") membership.shared = value;
        if (key == "localhost") membership.localhost = value;
    }
    return membership;
}

void Membership::store_in(const Home& home) const { replace_file(home.network_file(), text()); }

std::string Membership::text() const {
    std::string lines;
    if (listen) lines += formatted("listen {}\n", listen->text());
    if (controller)
        lines += formatted("controller {}\npin {}\nnode {}\n", controller->text(), pin, node);
    if (!shared.empty()) lines += formatted("shared {}\n", shared);
    if (!localhost.empty()) lines += formatted("localhost {}\n", localhost);
    return lines;
}

KnownControllers KnownControllers::stored_in(const Home& home) {
    KnownControllers known;
    for (const auto& line : items(try_read_file(controllers_file(home)).value_or(""), "\n")) {
        const auto [key, value, found] = cut(line, ' ');
        if (key == "epoch") known.epoch = to_number(value).value_or(0);
        if (key == "controller") known.addresses.push_back(Address::parse(value));
    }
    return known;
}

void KnownControllers::store_in(const Home& home) const {
    if (addresses.empty()) {
        remove_tree(controllers_file(home));
        return;
    }
    std::string lines = formatted("epoch {}\n", epoch);
    for (const Address& address : addresses) lines += formatted("controller {}\n", address.text());
    replace_file(controllers_file(home), lines);
}

Home state_home_of(const Home& home) {
    const std::string shared = Membership::stored_in(home).shared;
    return shared.empty() ? home : Home(shared);
}

void require_own_cluster(const Home& home) {
    struct stat status{};
    if (stat(home.run_folder().c_str(), &status) == 0) require_owner(home, status.st_uid);
}

void prepare_home(const Home& home) {
    for (const auto& folder :
         {home.root(), home.run_folder(), home.output_folder(), home.spools()}) {
        make_own_folder(home, folder, true);
    }
    for (const auto& folder : {home.log_folder(), home.state_folder()})
        make_own_folder(home, folder, false);
}

Fd listen_for_commands(const Home& home) {
    const mode_t mask = umask(geteuid() == 0 ? 0111 : 0177);
    Fd listener = listen_at(home.command_socket());
    umask(mask);
    return listener;
}

}  // namespace berth
