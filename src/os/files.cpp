#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <limits>
#include <memory>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "os/fd.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

mode_t type_of(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

Fd written(const std::string& path, std::string_view content, unsigned mode) {
    Fd file = Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    if (!write_all(file.get(), content)) fail_errno("write", path);
    return file;
}

}  // namespace

std::string current_folder() {
    std::error_code error;
    const fs::path path = fs::current_path(error);
    if (error) {
        fail(Code::system, "cannot find the current folder: " + error.message(),
             "change to a folder that exists");
    }
    return path;
}

std::string real_path(const std::string& path) {
    std::error_code error;
    return fs::canonical(path, error);
}

bool exists(const std::string& path) { return type_of(path) != 0; }
bool is_folder(const std::string& path) { return type_of(path) == S_IFDIR; }
bool is_regular_file(const std::string& path) { return type_of(path) == S_IFREG; }

Strings list_folder(const std::string& path) {
    Strings names;
    std::error_code error;
    for (fs::directory_iterator entry(path, error); entry != fs::directory_iterator();
         entry.increment(error)) {
        names.push_back(entry->path().filename());
    }
    std::ranges::sort(names);
    return names;
}

std::vector<FolderEntry> folder_entries(const std::string& path) {
    std::vector<FolderEntry> entries;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
        std::string name(std::data(entry->d_name));
        if (name == "." || name == "..") continue;
        std::error_code error;
        const bool is_one =
            entry->d_type == DT_UNKNOWN
                ? fs::is_directory(fs::symlink_status(resolve_path(path, name), error))
                : entry->d_type == DT_DIR;
        entries.push_back({std::move(name), is_one});
    }
    return entries;
}

std::optional<Instant> changed_at(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return Instant{Seconds{status.st_mtim.tv_sec} + Millis{status.st_mtim.tv_nsec / 1'000'000}};
}

std::uint64_t size_of(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

std::uint64_t free_space(const std::string& path) {
    struct statvfs disk{};
    if (statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) {
        return std::numeric_limits<std::uint64_t>::max();  // the file system reports no size
    }
    return std::uint64_t{geteuid() == 0 ? disk.f_bfree : disk.f_bavail} * disk.f_frsize;
}

std::string read_file(const std::string& path) {
    return read_all(Fd::open(path, O_RDONLY).get(), path, kLargestFile);
}

std::optional<std::string> try_read_file(const std::string& path) {
    const Fd file = Fd::try_open(path, O_RDONLY);
    if (!file) return std::nullopt;
    try {
        return read_all(file.get(), path, kLargestFile);
    } catch (const Failure&) {
        return std::nullopt;
    }
}

void write_file(const std::string& path, std::string_view content, unsigned mode) {
    written(path, content, mode);
}

Fd open_output_file(const std::string& path, bool keep_content, unsigned mode) {
    // A folder named "~" is never meant, and invites "rm -r ~".
    if (!contains(path, "/~/")) make_folders(parent_of(path), 0777);
    return Fd::open(path, O_WRONLY | O_CREAT | O_APPEND | (keep_content ? 0 : O_TRUNC), mode);
}

void replace_file(const std::string& path, std::string_view content) {
    const std::string draft = path + ".new";
    if (fsync(written(draft, content, 0600).get()) != 0) fail_errno("write", draft);
    if (rename(draft.c_str(), path.c_str()) != 0) fail_errno("replace", path);
    sync_folder(parent_of(path));
}

void copy_file(const std::string& from, const std::string& to) {
    const Fd source = Fd::open(from, O_RDONLY);
    const Fd copy = Fd::open(to, O_WRONLY | O_CREAT | O_EXCL);
    for (ssize_t sent = 1; sent > 0;) {
        sent = sendfile(copy.get(), source.get(), nullptr, kLargestFile);
        // One long sync at the end would hold up every other on that disk, and so each commit.
        if (sent < 0 || fsync(copy.get()) != 0) fail_errno("write", to);
    }
}

void sync_folder(const std::string& path) {
    // EINVAL: this file system has nothing to sync for a folder.
    if (fsync(Fd::open(path, O_RDONLY | O_DIRECTORY).get()) != 0 && errno != EINVAL) {
        fail_errno("sync", path);
    }
}

void make_folders(const std::string& path, unsigned mode) {
    if (is_folder(path)) return;
    if (const std::string parent = parent_of(path); parent != path) make_folders(parent, mode);
    if (mkdir(path.c_str(), mode) == 0) return;

    const int reason = errno;
    if (is_folder(path)) return;  // another process made it first
    errno = reason == EEXIST ? ENOTDIR : reason;
    fail_errno("make the folder", path);
}

void remove_tree(const std::string& path) {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

}  // namespace berth
