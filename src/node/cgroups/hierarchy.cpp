#include "node/cgroups/hierarchy.h"

#include <fcntl.h>
#include <unistd.h>

#include <optional>

#include "base/error.h"
#include "base/format.h"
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

std::optional<std::string> cgroup_folder(std::string_view controller) {
    const auto path = cgroup_path(controller);
    if (!path) return std::nullopt;
    // "ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS"
    for (const auto& line : items(try_read_file("/proc/self/mountinfo").value_or(""), "\n")) {
        const Strings fields = items(line, " ");
        if (fields.size() < 9) continue;
        const std::string& type = fields[fields.size() - 3];
        const bool wanted = controller.empty()
                                ? type == "cgroup2"
                                : type == "cgroup" && is_among(controller, items(fields.back()));
        if (!wanted || !path->starts_with(fields[3])) continue;
        const std::string inside(trim(std::string_view(*path).substr(fields[3].size()), "/"));
        const std::string folder = inside.empty() ? fields[4] : fields[4] + "/" + inside;
        return is_folder(folder) ? folder : fields[4];
    }
    return std::nullopt;
}

std::string move_aside(const std::string& base, std::string_view pid) {
    const std::string leaf = base + "/supervisors";
    make_folders(leaf, 0755);
    set_cgroup_file(leaf + "/cgroup.procs", pid);
    return leaf;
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

CgroupBase cgroup_base(std::string_view controller) {
    if (const auto folder = cgroup_folder(controller)) return {*folder, false};
    const auto folder = cgroup_folder("");
    if (!folder) fail(Code::system, "no cgroups are mounted");
    if (controller != "devices") enable_below(*folder, controller);
    return {*folder, true};
}

void leave_daemons_cgroup() {
    if (own_variable("BERTH_CGROUP").empty()) return;
    if (const auto folder = cgroup_folder("")) move_aside(*folder, "0");
}

}  // namespace berth::node
