#include "node/cgroups/hierarchy.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/format.h"
#include "node/cgroups/jobs_unit.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/files.h"

namespace berth::node {
namespace {

// An empty `controller` means the unified hierarchy.
std::optional<std::string> cgroup_path(std::string_view controller) {
    if (std::string chosen = own_variable("BERTH_CGROUP"); !chosen.empty()) return chosen;
    for (const auto& line : items(try_read_file("/proc/self/cgroup").value_or(""), "\n")) {
        const Cut fields = cut(cut(line, ':').after, ':');
        if (controller.empty() ? fields.before.empty()
                               : is_among(controller, items(fields.before))) {
            return std::string(fields.after);
        }
    }
    return std::nullopt;
}

struct Hierarchy {
    std::string root;  // the cgroup that is at the mount point
    std::string mount_point;
    bool unified = false;
    Strings options;  // in version 1, these name the controllers

    // Empty if the cgroup is not there.
    std::optional<std::string> folder_of(const std::string& cgroup) const {
        if (!cgroup.starts_with(root)) return std::nullopt;
        const std::string inside(trim(std::string_view(cgroup).substr(root.size()), "/"));
        const std::string folder = inside.empty() ? mount_point : mount_point + "/" + inside;
        return is_folder(folder) ? std::optional(folder) : std::nullopt;
    }

    // Whether systemd tells by this hierarchy which unit a process is in.
    bool tracks_units() const { return unified || is_among("name=systemd", options); }
};

std::vector<Hierarchy> mounted_hierarchies() {
    std::vector<Hierarchy> hierarchies;
    // "ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS"
    for (const auto& line : items(try_read_file("/proc/self/mountinfo").value_or(""), "\n")) {
        const Strings fields = items(line, " ");
        if (fields.size() < 9) continue;
        const std::string& type = fields[fields.size() - 3];
        if (type != "cgroup" && type != "cgroup2") continue;
        hierarchies.push_back({.root = fields[3],
                               .mount_point = fields[4],
                               .unified = type == "cgroup2",
                               .options = items(fields.back())});
    }
    return hierarchies;
}

[[noreturn]] void fail_without_unit() {
    fail(Code::system, "berth-jobs.service is not running", "run: berth up");
}

std::optional<std::string> cgroup_folder(std::string_view controller) {
    const auto path = cgroup_path(controller);
    if (!path) return std::nullopt;
    for (const Hierarchy& hierarchy : mounted_hierarchies()) {
        const bool wanted = controller.empty()
                                ? hierarchy.unified
                                : !hierarchy.unified && is_among(controller, hierarchy.options);
        if (!wanted || !path->starts_with(hierarchy.root)) continue;
        if (auto folder = hierarchy.folder_of(*path)) return folder;

        // In version 1, systemd makes no cpuset for a unit.
        if (uses_jobs_unit() && controller != "cpuset") fail_without_unit();
        return hierarchy.mount_point;
    }
    return std::nullopt;
}

std::string leaf_of(const std::string& base) { return base + "/supervisors"; }

// False, with errno set, if the process was not moved.
bool move_aside(const std::string& base, std::string_view pid) {
    make_cgroup(leaf_of(base));
    return set_cgroup_file(leaf_of(base) + "/cgroup.procs", pid);
}

bool has_processes(const std::string& base) {
    if (const auto events = try_read_file(base + "/cgroup.events"))
        return contains(*events, "populated 1");
    return !try_read_file(base + "/cgroup.procs").value_or("").empty() ||
           !try_read_file(leaf_of(base) + "/cgroup.procs").value_or("").empty();
}

// In every hierarchy where systemd has made the unit's cgroup. A process that stayed in the agent's
// unit in one of them would be moved back there by a daemon-reload.
void enter_jobs_unit() {
    if (const std::string reason = why_jobs_unit_is_closed(); !reason.empty())
        fail(Code::system, reason);
    if (!is_jobs_unit_running()) fail_without_unit();

    for (const Hierarchy& hierarchy : mounted_hierarchies()) {
        const auto folder = hierarchy.folder_of(own_variable("BERTH_CGROUP"));
        if (!folder) continue;
        const bool has_moved = move_aside(*folder, "0");
        if (!has_moved && hierarchy.tracks_units()) fail_errno("enter the cgroup", *folder);
    }
}

// Version 2 gives controllers only to the children of a cgroup that has no processes itself.
void enable_below(const std::string& base, std::string_view controller) {
    const std::string control = base + "/cgroup.subtree_control";
    if (contains(try_read_file(control).value_or(""), controller)) return;
    if (!own_variable("BERTH_CGROUP").empty()) {
        for (const auto& pid : items(read_file(base + "/cgroup.procs"), "\n"))
            move_aside(base, pid);
    }
    const bool is_root = !exists(base + "/cgroup.type");
    const bool usable = is_root || read_file(base + "/cgroup.procs").empty();
    if (usable) {
        const bool is_enabled = set_cgroup_file(control, formatted("+{}", controller));
        if (is_enabled) return;
    }
    fail(Code::system, "the cgroup that berth was started in is not its own to divide");
}

}  // namespace

bool set_cgroup_file(const std::string& path, std::string_view value) {
    const Fd file = Fd::try_open(path, O_WRONLY);
    return file && write_all(file.get(), value);
}

void make_cgroup(const std::string& folder) {
    constexpr mode_t kReadableByAll = 0755;
    if (mkdir(folder.c_str(), kReadableByAll) != 0 && errno != EEXIST)
        fail_errno("make the folder", folder);
    chmod(folder.c_str(), kReadableByAll);  // the daemons' umask is 077
}

void move_to_jobs_unit(pid_t pid) {
    for (const Hierarchy& hierarchy : mounted_hierarchies()) {
        const auto folder = hierarchy.folder_of(kJobsUnitCgroup);
        if (folder && hierarchy.tracks_units()) move_aside(*folder, std::to_string(pid));
    }
}

// systemd stops a unit that has become empty, with whatever enters it afterwards.
bool is_jobs_unit_running() {
    return std::ranges::any_of(mounted_hierarchies(), [](const Hierarchy& hierarchy) {
        if (!hierarchy.tracks_units()) return false;
        const auto folder = hierarchy.folder_of(own_variable("BERTH_CGROUP"));
        return folder && has_processes(*folder);
    });
}

CgroupBase cgroup_base(std::string_view controller) {
    if (const auto folder = cgroup_folder(controller)) return {*folder, false};
    const auto folder = cgroup_folder("");
    if (!folder) fail(Code::system, "no cgroups are mounted");
    if (controller != "devices") enable_below(*folder, controller);
    return {*folder, true};
}

void leave_daemons_cgroup() {
    if (uses_jobs_unit()) {
        enter_jobs_unit();
        return;
    }
    if (own_variable("BERTH_CGROUP").empty()) return;
    if (const auto folder = cgroup_folder("")) move_aside(*folder, "0");
}

}  // namespace berth::node
