#include "os/lost_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/files.h"
#include "os/process_tree.h"

namespace berth {
namespace {

bool is_same_file(const std::string& one, const std::string& other) {
    struct stat first{};
    struct stat second{};
    return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

std::string path_of_descriptor(const std::string& link) {
    constexpr std::string_view kRemoved = " (deleted)";
    std::string path(PATH_MAX, '\0');
    const ssize_t length = readlink(link.c_str(), path.data(), path.size());
    path.resize(length < 0 ? 0 : static_cast<std::size_t>(length));
    if (path.ends_with(kRemoved)) path.resize(path.size() - kRemoved.size());
    return path;
}

}  // namespace

void link_file(const std::string& from, const std::string& to) {
    if (link(from.c_str(), to.c_str()) == 0) return;
    if (!exists(from) || is_same_file(from, to)) return;
    try {
        make_folders(parent_of(to));
    } catch (const Failure&) {
        return;
    }
    unlink(to.c_str());
    std::ignore = link(from.c_str(), to.c_str());
}

std::vector<OpenFile> files_open_below(const std::string& folder, std::string_view program) {
    // The kernel keeps only so much of a program's name.
    constexpr std::size_t kLongestName = 15;
    const std::string name = formatted("{}\n", program.substr(0, kLongestName));
    const std::string real = real_path(folder);

    std::vector<OpenFile> files;
    for (const auto& entry : real.empty() ? Strings{} : list_folder("/proc")) {
        const auto pid = static_cast<pid_t>(to_number(entry).value_or(0));
        const std::string process = "/proc/" + entry;
        if (pid == 0 || try_read_file(process + "/comm") != name) continue;
        // In another container, the same path may be another folder.
        if (owner_of(pid) != getuid() || !is_same_file(formatted("{}/root{}", process, real), real))
            continue;

        for (const auto& descriptor : list_folder(process + "/fd")) {
            const std::string path = path_of_descriptor(formatted("{}/fd/{}", process, descriptor));
            if (!path.starts_with(real + "/")) continue;
            const auto details = try_read_file(formatted("{}/fdinfo/{}", process, descriptor));
            files.push_back({.pid = pid,
                             .path = path.substr(real.size() + 1),
                             .is_locked = contains(details.value_or(""), "\nlock:")});
        }
    }
    return files;
}

}  // namespace berth
