#include "node/supervisor/folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/format.h"
#include "base/paths.h"
#include "node/supervisor/node_checks.h"
#include "os/account.h"
#include "os/files.h"
#include "os/mounts.h"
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

std::string make_random_folder(const std::string& parent, const std::string& prefix,
                               const User& owner) {
    // An empty folder can be made even on a disk that has no room for any file.
    if (free_space(parent) == 0) fail(Code::disk_full, formatted("{} is full", in_quotes(parent)));

    std::string folder = formatted("{}/{}.XXXXXX", parent, prefix);
    if (mkdtemp(folder.data()) == nullptr) fail_errno("make a folder in", parent);
    hand_over(folder, owner);
    return folder;
}

// A node's own folder is "berth.JOB.RANDOM", or "berth.JOB.HASH.RANDOM" where the common one is
// "berth.JOB.HASH". Empty if there is no common one.
std::string common_folder_of(const std::string& own) {
    return std::ranges::count(base_name(own), '.') == 3 ? own.substr(0, own.rfind('.')) : "";
}

bool is_private_folder(const struct stat& status, uid_t owner) {
    return S_ISDIR(status.st_mode) && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
           status.st_uid == owner;
}

// Whether another node of the job still has its own folder beside the common one.
bool is_used_by_other_node(const std::string& common, const User& owner) {
    const std::string prefix = base_name(common) + ".";
    return std::ranges::any_of(folder_entries(parent_of(common)), [&](const FolderEntry& entry) {
        struct stat status{};
        return entry.name.starts_with(prefix) &&
               lstat(resolve_path(parent_of(common), entry.name).c_str(), &status) == 0 &&
               status.st_uid == owner.uid;
    });
}

// The node's own folder must have gone, so that of two nodes that end together one finds no other.
void remove_common_folder(const std::string& common, const User& owner, Millis timeout) {
    run_as(owner, timeout, [&] {
        // Another user may have made a folder of that name, which the job then did without.
        struct stat status{};
        const bool is_ours =
            lstat(common.c_str(), &status) == 0 && is_private_folder(status, owner.uid);
        if (is_ours && !is_used_by_other_node(common, owner)) remove_stubborn(common);
    });
    if (owner.uid == geteuid()) return;
    run_as({.uid = geteuid()}, timeout, [&] {
        if (!is_used_by_other_node(common, owner)) rmdir(common.c_str());
    });
}

// Most jobs leave only their script and node files, and nothing in their temporary folder. Those go
// with no helper process, since nothing here follows a link of the user's or can hang. Returns
// whether both folders have gone.
bool remove_unused_folders(const std::string& job_folder, const std::string& tmp_folder) {
    // More than this shows that the job has put something of its own there.
    constexpr off_t kLargestUnusedFolder = 4096;
    const bool is_local = is_on_root_file_system(job_folder) && is_on_root_file_system(tmp_folder);
    struct stat status{};
    if (!is_local || !common_folder_of(tmp_folder).empty() ||
        lstat(job_folder.c_str(), &status) != 0 || status.st_size > kLargestUnusedFolder)
        return false;

    for (const FolderEntry& entry : folder_entries(job_folder))
        unlink(resolve_path(job_folder, entry.name).c_str());
    return rmdir(job_folder.c_str()) == 0 && rmdir(tmp_folder.c_str()) == 0;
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
    return make_random_folder(parent, formatted("berth.{}", job), owner);
}

std::string make_own_tmp_folder(const Launch& launch) {
    const Job& job = launch.view.job;
    const Submission& submission = *launch.view.submission;
    if (job.attempt.allocation.size() == 1)
        return make_tmp_folder(launch.rules.tmp_folder, job.id, submission.owner);

    const std::string attempt =
        formatted("{} {} {} {}", launch.cluster, submission.owner.uid,
                  submission.submitted.time_since_epoch().count(), job.attempt.number);
    return make_random_folder(
        launch.rules.tmp_folder,
        formatted("berth.{}.{:08x}", job.id, stable_hash(attempt) & 0xffffffffU), submission.owner);
}

std::string make_common_tmp_folder(const std::string& own, const User& owner) {
    std::string common = common_folder_of(own);
    if (common.empty()) return own;
    mkdir(common.c_str(), S_IRWXU);

    // Anyone can foresee the name, so the folder counts only if berth or the owner has made it.
    const Fd folder = Fd::try_open(common, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    struct stat status{};
    if (fstat(folder.get(), &status) != 0) return own;
    const bool is_fresh = is_private_folder(status, geteuid()) &&
                          list_folder(formatted("/proc/self/fd/{}", folder.get())).empty();
    if (!is_fresh && !is_private_folder(status, owner.uid)) return own;
    if (geteuid() == 0 && fchown(folder.get(), owner.uid, owner.gid) != 0)
        fail_errno("hand over", common);
    return common;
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
    if (remove_unused_folders(job_folder, traces.tmp_folder)) return;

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
        if (const std::string common = common_folder_of(traces.tmp_folder); !common.empty())
            remove_common_folder(common, traces.owner, timeout);
    } catch (const Failure&) {
        // No process can be made. The temporary folder stays, which is better than a lost outcome.
        if (is_own_job) empty_job_folder();
    }
    rmdir(job_folder.c_str());
}

}  // namespace berth::node
