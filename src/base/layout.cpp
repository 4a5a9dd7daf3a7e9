#include "base/layout.h"

#include <unistd.h>

#include <climits>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/system.h"

namespace berth {

Home Home::from_environment() {
    if (const std::string chosen = own_variable("BERTH_HOME"); !chosen.empty()) {
        return Home(chosen.starts_with('/') ? chosen : resolve_path(current_folder(), chosen));
    }
    std::string state = own_variable("XDG_STATE_HOME");
    if (!state.starts_with('/')) {
        Home machines = of_this_machine();
        if (exists(machines.command_socket())) return machines;
        std::string user_home = own_variable("HOME");
        if (!user_home.starts_with('/')) user_home = look_up_user(getuid()).home;
        if (exists(machines.network_file()) ||
            (geteuid() == 0 && user_home == look_up_user(0).home)) {
            return machines;
        }
        state = resolve_path(user_home, ".local/state");
    }
    // Hosts that share a home folder over NFS must not share a cluster.
    return Home(state + "/berth/" + host_name());
}

Installation::Installation() {
    std::string program(PATH_MAX, '\0');
    const ssize_t length = readlink("/proc/self/exe", program.data(), program.size());
    if (length < 0) fail_errno("read", "/proc/self/exe");
    program.resize(static_cast<std::size_t>(length));
    const std::string folder = parent_of(program);
    prefix_ = parent_of(folder.ends_with("/libexec/berth") ? parent_of(folder) : folder);
}

std::string Installation::path_with_drop_ins(std::string_view path, const Home& home) const {
    const Strings own{drop_ins(), home.commands_folder()};
    Strings folders = own;
    for (const auto folder : split(path.empty() ? kUsualPath : path, ":")) {
        if (!is_among(folder, own)) folders.emplace_back(folder);
    }
    return join(folders, ":");
}

std::string_view version() { return BERTH_VERSION; }

}  // namespace berth
