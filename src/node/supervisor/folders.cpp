#include "node/supervisor/folders.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/format.h"
#include "base/paths.h"
#include "os/account.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/wire/socket.h"

namespace berth::node {
namespace {

void hand_over(const std::string& path, const User& owner) {
    if (geteuid() == 0 && lchown(path.c_str(), owner.uid, owner.gid) != 0)
        fail_errno("hand over", path);
}

void make_writable(const std::string& path) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
    chmod(path.c_str(), S_IRWXU);
    for (const auto& name : list_folder(path)) make_writable(resolve_path(path, name));
}

// Module caches and unpacked images have folders that even their owner may not write.
void remove_stubborn(const std::string& path) {
    remove_tree(path);
    make_writable(path);
    remove_tree(path);
}

}  // namespace

void make_job_folder(const std::string& folder, const Launch& launch) {
    const User& owner = launch.view.submission->owner;
    make_folders(folder);
    write_file(folder + "/script", launch.payload.script, 0700);
    hand_over(folder + "/script", owner);
    hand_over(folder, owner);
}

Fd make_step_socket(const std::string& path, const Launch& launch) {
    Fd step_socket = listen_at(path);
    set_nonblocking(step_socket);
    hand_over(path, launch.view.submission->owner);
    return step_socket;
}

std::string make_tmp_folder(const Launch& launch) {
    std::string folder =
        formatted("{}/berth.{}.XXXXXX", launch.rules.tmp_folder, launch.view.job.id);
    if (mkdtemp(folder.data()) == nullptr) fail_errno("make a folder in", launch.rules.tmp_folder);
    hand_over(folder, launch.view.submission->owner);
    return folder;
}

std::string output_folder_for(const Launch& launch, const Home& home) {
    const User& owner = launch.view.submission->owner;
    if (!launch.view.spec().streams.kept_by_berth) return {};
    if (launch.rules.networked) {
        std::string user_home = variable(launch.payload.environment, "HOME");
        if (!user_home.starts_with('/')) user_home = look_up_user(owner.uid).home;
        return formatted("{}/.local/state/berth/{}.output", user_home, launch.cluster);
    }
    std::string folder = formatted("{}/{}", home.output_folder(), owner.uid);
    make_folders(folder);
    hand_over(folder, owner);
    return folder;
}

void remove_folders(const std::string& job_folder, const Traces& traces, Millis timeout) {
    const auto remove = [&] {
        for (const auto& name : list_folder(job_folder))
            remove_stubborn(resolve_path(job_folder, name));
        if (!traces.tmp_folder.empty()) remove_stubborn(traces.tmp_folder);
    };
    if (traces.owner.uid == geteuid()) {
        remove();
    } else {
        run_as(traces.owner, timeout, remove);
    }
    // The user may not write in the folders above these.
    rmdir(job_folder.c_str());
    rmdir(traces.tmp_folder.c_str());
}

}  // namespace berth::node
