#include "config/setup/membership.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/format.h"
#include "os/files.h"
#include "protocol/wire/socket.h"

namespace berth {
namespace {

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
    }
    return membership;
}

void Membership::store_in(const Home& home) const { replace_file(home.network_file(), text()); }

std::string Membership::text() const {
    if (listen) return formatted("listen {}\n", listen->text());
    if (!controller) return {};
    return formatted("controller {}\npin {}\nnode {}\n", controller->text(), pin, node);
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
