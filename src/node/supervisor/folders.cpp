#include "node/supervisor/folders.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/format.h"
#include "base/paths.h"
#include "node/supervisor/node_checks.h"
#include "os/account.h"
#include "os/files.h"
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

std::string make_tmp_folder(const std::string& parent, JobId job, const User& owner) {
    // An empty folder can be made even on a disk that has no room for any file.
    if (free_space(parent) == 0) fail(Code::disk_full, formatted("{} is full", in_quotes(parent)));

    std::string folder = formatted("{}/berth.{}.XXXXXX", parent, job);
    if (mkdtemp(folder.data()) == nullptr) fail_errno("make a folder in", parent);
    hand_over(folder, owner);
    return folder;
}

std::string output_folder_for(const Launch& launch, const Home& home) {
    const User& owner = launch.view.submission->owner;
    if (!launch.view.spec().streams.kept_by_berth) return {};
    if (launch.rules.networked) {
        std::string user_home = variable(launch.payload.environment, "HOME");
        if (!user_home.starts_with('/')) user_home = home_of(owner);
        return formatted("{}/.local/state/berth/{}.output", user_home, launch.cluster);
    }
    std::string folder = formatted("{}/{}", home.output_folder(), owner.uid);
    make_folders(folder);
    hand_over(folder, owner);
    return folder;
}

void remove_folders(const std::string& job_folder, const Traces& traces, Millis timeout) {
    const auto empty_job_folder = [&] {
        for (const auto& name : list_folder(job_folder))
            remove_stubborn(resolve_path(job_folder, name));
    };
    const auto empty_both = [&] {
        empty_job_folder();
        if (!traces.tmp_folder.empty()) remove_stubborn(traces.tmp_folder);
    };
    const bool is_own_job = traces.owner.uid == geteuid();

    try {
        run_as(traces.owner, timeout, empty_both);
        // The user may not write in the folder above, and tmp may hang.
        if (!is_own_job && !traces.tmp_folder.empty())
            run_as({.uid = geteuid()}, timeout, [&] { rmdir(traces.tmp_folder.c_str()); });
    } catch (const Failure&) {
        // No process can be made. The temporary folder stays, which is better than a lost outcome.
        if (is_own_job) empty_job_folder();
    }
    rmdir(job_folder.c_str());
}

}  // namespace berth::node
