#include "node/supervisor/spool_disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/paths.h"
#include "os/files.h"
#include "os/lost_files.h"
#include "os/system.h"

namespace berth::node {
namespace {

void let_users_through(const std::string& folder) {
    constexpr mode_t kSearchable = S_IXGRP | S_IXOTH;
    struct stat status{};
    if (stat(folder.c_str(), &status) == 0 && (status.st_mode & kSearchable) != kSearchable)
        chmod(folder.c_str(), status.st_mode | kSearchable);
}

class SystemFile final : public SpoolDisk::File {
public:
    explicit SystemFile(const std::string& path) : file_(Fd::open(path, O_WRONLY | O_CREAT)) {}

    bool overwrite(std::string_view bytes) override {
        return lseek(file_.get(), 0, SEEK_SET) == 0 && write_all(file_.get(), bytes);
    }
    bool sync() override { return fdatasync(file_.get()) == 0; }

private:
    Fd file_;
};

class SystemDisk final : public SpoolDisk {
public:
    std::string identity_of(const std::string& folder) override {
        make_folders(folder);
        // Each user must be able to reach their own job's folder.
        if (geteuid() == 0) {
            let_users_through(parent_of(folder));
            chmod(folder.c_str(), 0711);
        }
        const std::string file = folder + "/identity";
        if (!exists(file)) replace_file(file, random_token());
        return read_file(file);
    }

    Strings list(const std::string& folder) const override { return list_folder(folder); }
    bool has(const std::string& path) const override { return exists(path); }
    std::optional<std::string> read(const std::string& path) const override {
        return try_read_file(path);
    }
    std::unique_ptr<File> create(const std::string& path) override {
        return std::make_unique<SystemFile>(path);
    }
    void sync_names(const std::string& folder) override { sync_folder(folder); }
    void link(const std::string& from, const std::string& to) override { link_file(from, to); }
    void remove(const std::string& path) override { std::remove(path.c_str()); }
};

}  // namespace

SpoolDisk& system_disk() {
    static SystemDisk disk;
    return disk;
}

}  // namespace berth::node
