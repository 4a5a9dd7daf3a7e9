#include "client/remote/ssh.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/format.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::remote {
namespace {

// The path must be short enough for a Unix socket, and not on NFS.
std::string socket_folder() {
    const std::string runtime = own_variable("XDG_RUNTIME_DIR");
    const bool is_usable = runtime.starts_with('/') && runtime.size() < 50 &&
                           shell_quoted(runtime) == runtime && !contains(runtime, "%") &&
                           access(runtime.c_str(), W_OK) == 0;
    std::string folder =
        is_usable ? runtime + "/berth-ssh" : formatted("/tmp/berth-ssh-{}", geteuid());

    mkdir(folder.c_str(), 0700);
    struct stat status{};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid() || (status.st_mode & 077U) != 0) {
        fail(Code::denied,
             in_quotes(folder) +
                 " is not a private folder of yours, so ssh cannot keep its connection there",
             "remove it, or set XDG_RUNTIME_DIR to one that is");
    }
    return folder;
}

// Whether the user's ssh settings share a connection. That one may be open already, with its second
// factor given.
bool has_own_connection(Strings words, const std::string& host) {
    words.insert(words.end(), {"-G", "--", host});
    Pipe settings = make_pipe();
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    const pid_t child =
        spawn(words,
              {.descriptors = {{0, nothing.get()}, {1, settings.write.get()}, {2, nothing.get()}}});
    settings.write = {};
    const std::string text = read_all(settings.read.get(), "ssh's settings", kLargestFile);
    wait_for(child);
    return contains(text, "\ncontrolpath ");
}

}  // namespace

Strings ssh_command(const Route& route, bool may_prompt) {
    Strings words{"ssh"};
    words.insert(words.end(), route.ssh_options.begin(), route.ssh_options.end());
    // The first value of an option wins, so the user's stay in force.
    const auto set = [&](const std::string& option) { words.insert(words.end(), {"-o", option}); };

    const std::string socket =
        formatted("{}/{:016x}", socket_folder(),
                  stable_hash(route.ssh + "\n" + join(route.ssh_options, "\n")));
    if (exists(socket) || !has_own_connection(words, route.ssh)) {
        set("ControlMaster=auto");
        set("ControlPath=" + socket);
        set("ControlPersist=1h");
    }
    for (const char* option : {"ConnectTimeout=15", "ServerAliveInterval=15", "RemoteCommand=none"})
        set(option);
    if (!may_prompt) set("BatchMode=yes");
    return words;
}

}  // namespace berth::remote
