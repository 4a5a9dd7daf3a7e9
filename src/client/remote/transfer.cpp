#include "client/remote/transfer.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/format.h"
#include "base/paths.h"
#include "client/remote/ssh.h"
#include "config/layout/layout.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::remote {
namespace {

// rsync matches patterns in a remote path even when no shell does.
std::string remote_path(const std::string& path, const Shell& shell) {
    std::string escaped = path;
    if (path.find_first_of("*?[") != std::string::npos) {
        for (const char* special : {"\\", "*", "?", "["})
            escaped = replaced(escaped, special, std::string("\\") + special);
    }
    return shell.is_remote() ? formatted("{}:{}", shell.route().ssh, escaped) : path;
}

void run_rsync(const Strings& arguments, Shell& shell, const std::string& input = {}) {
    // With --protect-args, paths go in rsync's own protocol, and never through the remote shell.
    Strings words{"rsync",   "--recursive", "--links",        "--perms",
                  "--times", "--update",    "--protect-args", "--partial-dir=.berth-partial"};
    if (shell.is_remote()) {
        Strings ssh;
        for (const auto& word : ssh_command(shell.route(), true))
            ssh.push_back("\"" + replaced(word, "\"", "\"\"") + "\"");
        words.push_back("--rsh=" + join(ssh, " ") + " -T");
    }
    if (isatty(STDERR_FILENO) == 1)
        words.insert(words.end(), {"--human-readable", "--info=progress2"});
    words.insert(words.end(), arguments.begin(), arguments.end());

    constexpr int kVanished = 24;  // a running job may remove its files meanwhile
    const Fd list(memfd_create("paths", MFD_CLOEXEC));
    if (!write_all(list.get(), input) || lseek(list.get(), 0, SEEK_SET) != 0)
        fail_errno("list the files for rsync");

    int code = 0;
    try {
        code = wait_for(spawn(words, {.descriptors = {{0, list.get()}, {1, STDERR_FILENO}}}))
                   .shell_code();
    } catch (const Failure& failure) {
        fail(Code::unsupported, failure.what(), "install rsync, here and on the site");
    }
    if (code != 0 && code != kVanished)
        fail(Code::system, formatted("rsync exited with code {}", code),
             "see its message above; running this again goes on where it stopped");
}

void make_folder_there(const std::string& folder, Shell& shell) {
    const CommandResult made = shell.run("mkdir -p -- " + shell_quoted(folder));
    if (made.code != 0)
        fail(Code::system,
             formatted("cannot make a folder on {}: {}", shell.route().name, trim(made.err, "\n")),
             "give the site another folder in your settings");
}

std::string below_home(const std::string& path) {
    const std::string home(trim_end(own_home_folder(), "/"));
    const std::string real_home = real_path(home);
    if (is_inside(path, home)) return path.substr(home.size());
    return is_inside(path, real_home) ? path.substr(real_home.size()) : path;
}

}  // namespace

std::string mirror_of(const std::string& path, Shell& shell) {
    std::string_view root = shell.route().folder;
    if (root == "~" || root.starts_with("~/")) root = trim(root.substr(1), "/");
    return std::string(trim_end(resolve_path(shell.remote_user().home, root), "/")) +
           below_home(path);
}

std::string counterpart_of(const std::string& folder, Shell& shell) {
    const Strings places{mirror_of(folder, shell), shell.remote_user().home + below_home(folder),
                         folder};
    return shell
        .run(formatted(R"(for place in {}; do [ -d "$place" ] && exec printf %s "$place"; done)",
                       shell_command(places)))
        .out;
}

void push_folder(const std::string& folder, const std::string& there, Shell& shell) {
    if (is_inside(own_home_folder(), folder))
        fail(Code::usage, "--sync would carry your whole home folder over, keys and all",
             "run it from the project's own folder");
    make_folder_there(there, shell);
    run_rsync({"--exclude=.git", "--filter=dir-merge,- .berthignore", "--", folder + "/",
               remote_path(there, shell) + "/"},
              shell);
}

void push_file(const std::string& file, const std::string& there, Shell& shell) {
    make_folder_there(parent_of(there), shell);
    run_rsync({"--", file, remote_path(there, shell)}, shell);
}

void pull_folder(const std::string& there, const Strings& paths, const std::string& folder,
                 Shell& shell) {
    make_folders(folder, 0777);
    Strings words{"--backup", "--safe-links", "--exclude=.git"};
    if (!paths.empty()) words.insert(words.end(), {"--from0", "--files-from=-"});
    words.insert(words.end(), {"--", remote_path(there, shell) + "/", folder + "/"});
    run_rsync(words, shell, join(paths, {"\0", 1}));
}

void pull_file(const std::string& there, const std::string& file, Shell& shell) {
    run_rsync({"--backup", "--ignore-missing-args", "--", remote_path(there, shell), file}, shell);
}

}  // namespace berth::remote
