#include "config/layout/layout.h"

#include <unistd.h>

#include <climits>

#include "base/error.h"
#include "base/paths.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth {
namespace {

std::string own_prefix() {
    std::string program(PATH_MAX, '\0');
    const ssize_t length = readlink("/proc/self/exe", program.data(), program.size());
    if (length < 0) fail_errno("read", "/proc/self/exe");
    program.resize(static_cast<std::size_t>(length));
    const std::string folder = parent_of(program);
    return parent_of(folder.ends_with("/libexec/berth") ? parent_of(folder) : folder);
}

}  // namespace

Home Home::from_environment() {
    if (const std::string chosen = own_variable("BERTH_HOME"); !chosen.empty()) {
        return Home(chosen.starts_with('/') ? chosen : resolve_path(current_folder(), chosen));
    }
    if (!own_variable("XDG_STATE_HOME").starts_with('/')) {
        // The machine's cluster counts even while it is down, since a second cluster would hand out
        // the same GPUs.
        Home machines = of_this_machine();
        if (exists(machines.run_folder()) || exists(machines.network_file()) ||
            (geteuid() == 0 && own_home_folder() == look_up_user(0).home)) {
            return machines;
        }
    }
    // Hosts that share a home folder over NFS must not share a cluster.
    return Home(own_state_folder() + "/" + host_name());
}

std::string own_home_folder() {
    const std::string home = own_variable("HOME");
    return home.starts_with('/') ? home : look_up_user(getuid()).home;
}

std::string own_settings_folder() {
    const std::string chosen = own_variable("XDG_CONFIG_HOME");
    return (chosen.starts_with('/') ? chosen : resolve_path(own_home_folder(), ".config")) +
           "/berth";
}

std::string own_state_folder() {
    const std::string chosen = own_variable("XDG_STATE_HOME");
    return (chosen.starts_with('/') ? chosen : resolve_path(own_home_folder(), ".local/state")) +
           "/berth";
}

Installation::Installation() {
    static const std::string prefix = own_prefix();
    prefix_ = prefix;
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
