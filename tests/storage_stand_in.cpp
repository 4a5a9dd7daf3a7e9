// One host's client of a shared file system: FUSE, passing every call through to a folder, with
// nothing cached. tests/e2e/shared_storage.py stops and kills it.
//
//   storage-stand-in FOLDER MOUNTED_DEVICE shared|local
//
// With "shared", it takes each process's POSIX locks on the real files, where other hosts' clients
// meet them. With "local", the kernel keeps them within the mount. bindfs will not do, since it
// forwards the locks of all processes as one owner's.

#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <utility>

namespace {

std::string real(const char* path) {
    return static_cast<const char*>(fuse_get_context()->private_data) + std::string(path);
}

int fd_of(const fuse_file_info* file) { return static_cast<int>(file->fh); }

int outcome(ssize_t result) { return result < 0 ? -errno : static_cast<int>(result); }

int create_file(const char* path, mode_t mode, fuse_file_info* file) {
    const int fd = open(real(path).c_str(), file->flags, mode);
    if (fd < 0) return -errno;
    file->fh = static_cast<std::uint64_t>(fd);
    return 0;
}

int list_names(const char* path, void* names, fuse_fill_dir_t add, off_t /*offset*/,
               fuse_file_info* /*file*/, fuse_readdir_flags /*flags*/) {
    DIR* folder = opendir(real(path).c_str());
    if (folder == nullptr) return -errno;
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no flags
    while (const dirent* entry = readdir(folder)) add(names, entry->d_name, nullptr, 0, {});
    return closedir(folder);
}

// Each owner of locks on a file gets a descriptor of its own, and they are taken on that. libfuse
// unlocks the whole file whenever the owner closes it.
int forward_lock(const char* /*path*/, fuse_file_info* file, int command, struct flock* lock) {
    static std::map<std::pair<ino_t, std::uint64_t>, int> descriptors;
    if (command == F_SETLKW) return -ENOLCK;

    struct stat status{};
    fstat(fd_of(file), &status);
    const auto [entry, is_new] = descriptors.try_emplace({status.st_ino, file->lock_owner});
    if (is_new)
        entry->second = open(("/proc/self/fd/" + std::to_string(fd_of(file))).c_str(), O_RDWR);

    const bool ends_all = lock->l_type == F_UNLCK && lock->l_start == 0 && lock->l_len == 0;
    lock->l_pid = 0;
    const int result =
        outcome(fcntl(entry->second, command == F_GETLK ? F_OFD_GETLK : F_OFD_SETLK, lock));
    if (ends_all) {
        close(entry->second);
        descriptors.erase(entry);
    }
    return result;
}

fuse_operations passing_through() {
    fuse_operations calls{};
    calls.init = [](fuse_conn_info*, fuse_config* config) -> void* {
        config->use_ino = 1;
        config->direct_io = 1;
        config->entry_timeout = 0;
        config->attr_timeout = 0;
        return fuse_get_context()->private_data;
    };

    calls.getattr = [](const char* path, struct stat* status, fuse_file_info* file) {
        return outcome(file != nullptr ? fstat(fd_of(file), status)
                                       : lstat(real(path).c_str(), status));
    };
    calls.statfs = [](const char*, struct statvfs* space) {
        return outcome(statvfs(real("/").c_str(), space));
    };
    calls.chmod = [](const char* path, mode_t mode, fuse_file_info*) {
        return outcome(chmod(real(path).c_str(), mode));
    };
    calls.chown = [](const char* path, uid_t user, gid_t group, fuse_file_info*) {
        return outcome(lchown(real(path).c_str(), user, group));
    };

    calls.readdir = list_names;
    calls.mkdir = [](const char* path, mode_t mode) {
        return outcome(mkdir(real(path).c_str(), mode));
    };
    calls.rmdir = [](const char* path) { return outcome(rmdir(real(path).c_str())); };
    calls.unlink = [](const char* path) { return outcome(unlink(real(path).c_str())); };
    calls.rename = [](const char* from, const char* to, unsigned flags) {
        return outcome(renameat2(AT_FDCWD, real(from).c_str(), AT_FDCWD, real(to).c_str(), flags));
    };

    calls.create = create_file;
    calls.open = [](const char* path, fuse_file_info* file) { return create_file(path, 0, file); };
    calls.release = [](const char*, fuse_file_info* file) { return outcome(close(fd_of(file))); };
    calls.read = [](const char*, char* bytes, size_t size, off_t at, fuse_file_info* file) {
        return outcome(pread(fd_of(file), bytes, size, at));
    };
    calls.write = [](const char*, const char* bytes, size_t size, off_t at, fuse_file_info* file) {
        return outcome(pwrite(fd_of(file), bytes, size, at));
    };
    calls.truncate = [](const char* path, off_t size, fuse_file_info* file) {
        return outcome(file != nullptr ? ftruncate(fd_of(file), size)
                                       : truncate(real(path).c_str(), size));
    };
    return calls;
}

}  // namespace

int main(int count, char** words) {
    if (count != 4) return 2;
    umask(0);

    fuse_operations calls = passing_through();
    if (std::string(words[3]) == "shared") calls.lock = forward_lock;

    std::string in_foreground = "-f";
    std::string one_thread = "-s";
    std::array options{words[0], in_foreground.data(), one_thread.data(), words[2]};
    return fuse_main(static_cast<int>(options.size()), options.data(), &calls, words[1]);
}
