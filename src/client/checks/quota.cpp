#include "client/checks/quota.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/quota.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <set>

#include "base/format.h"
#include "client/checks/cache.h"
#include "os/clock.h"
#include "os/files.h"

namespace berth::checks {
namespace {

Mib to_mib(std::uint64_t bytes) { return static_cast<Mib>((bytes + (1U << 20U) - 1) >> 20U); }

struct Mount {
    std::string device;
    std::string folder;
};

// Each line is "ID PARENT MAJOR:MINOR ROOT FOLDER ... - TYPE DEVICE OPTIONS".
std::optional<Mount> mount_of(dev_t device) {
    // Network file systems have no device, and are not worth reading the list for.
    if (major(device) == 0) return std::nullopt;
    const std::string number = formatted("{}:{}", major(device), minor(device));
    for (const auto& line : items(try_read_file("/proc/self/mountinfo").value_or(""), "\n")) {
        const Strings fields = items(line, " ");
        if (fields.size() > 5 && fields[2] == number)
            return Mount{fields[fields.size() - 2], fields[4]};
    }
    return std::nullopt;
}

// Only root may ask for a project's quota, but its folders give that as the file system's size.
std::optional<AreaUse> project_use(const Fd& folder, const Mount& mount) {
    struct statvfs part{};
    struct statvfs whole{};
    if (fstatvfs(folder.get(), &part) != 0 || statvfs(mount.folder.c_str(), &whole) != 0 ||
        part.f_blocks >= whole.f_blocks)
        return std::nullopt;
    return AreaUse{.used = to_mib((part.f_blocks - part.f_bfree) * part.f_frsize),
                   .limit = to_mib(part.f_blocks * part.f_frsize),
                   .at = now()};
}

std::optional<AreaUse> ask_kernel(const std::string& device, unsigned kind, unsigned id) {
    if_dqblk quota{};
    const unsigned command = (unsigned{Q_GETQUOTA} << unsigned{SUBCMDSHIFT}) | kind;
    if (syscall(SYS_quotactl, command, device.c_str(), id, &quota) != 0) return std::nullopt;
    const std::uint64_t blocks =
        quota.dqb_bsoftlimit > 0 ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit;
    if (blocks == 0) return std::nullopt;
    return AreaUse{.used = to_mib(quota.dqb_curspace), .limit = to_mib(blocks * 1024), .at = now()};
}

}  // namespace

std::optional<AreaUse> kernel_use(const std::string& folder) {
    const Fd opened = Fd::try_open(folder, O_RDONLY | O_DIRECTORY);
    struct stat status{};
    if (fstat(opened.get(), &status) != 0) return std::nullopt;
    const auto mount = mount_of(status.st_dev);
    if (!mount) return std::nullopt;
    if (const auto use = project_use(opened, *mount)) return use;
    if (const auto use = ask_kernel(mount->device, USRQUOTA, geteuid())) return use;
    return ask_kernel(mount->device, GRPQUOTA, status.st_gid);
}

std::optional<AreaUse> remembered_use(const std::string& folder, const std::string& cache_folder) {
    const Strings fields = items(CacheEntry(cache_folder, "use", folder).read(), " \n");
    if (fields.size() != 3) return std::nullopt;
    return AreaUse{
        .used = to_number(fields[0]).value_or(0),
        .source = fields[1] == "whole" ? AreaUse::Source::scan : AreaUse::Source::partial_scan,
        .at = Instant{Seconds{to_number(fields[2]).value_or(0)}}};
}

AreaUse scan_use(const std::string& folder, const std::string& cache_folder, Millis timeout,
                 const std::function<void(std::int64_t files, Mib used)>& progress) {
    constexpr std::int64_t kFilesPerReport = 1000;
    std::string root = folder;
    std::array<char*, 2> roots{root.data(), nullptr};
    const std::unique_ptr<FTS, int (*)(FTS*)> walk(
        fts_open(roots.data(), FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, nullptr),
        fts_close);

    const Deadline deadline(timeout);
    AreaUse use{.source = AreaUse::Source::scan, .at = now()};
    std::set<ino_t> linked;  // conda links one file into many environments
    std::uint64_t bytes = 0;
    std::int64_t files = 0;
    while (const FTSENT* entry = walk ? fts_read(walk.get()) : nullptr) {
        if (entry->fts_info != FTS_F && entry->fts_info != FTS_D) continue;
        const struct stat& status = *entry->fts_statp;
        const bool is_linked = entry->fts_info == FTS_F && status.st_nlink > 1;
        if (!is_linked || !linked.contains(status.st_ino))
            bytes += static_cast<std::uint64_t>(status.st_blocks) * 512;
        if (is_linked) linked.insert(status.st_ino);

        ++files;
        if (files % kFilesPerReport != 0) continue;
        progress(files, to_mib(bytes));
        if (deadline.passed()) {
            use.source = AreaUse::Source::partial_scan;
            break;
        }
    }

    use.used = to_mib(bytes);
    CacheEntry(cache_folder, "use", folder)
        .write(formatted("{} {} {}\n", use.used,
                         use.source == AreaUse::Source::scan ? "whole" : "part",
                         std::chrono::floor<Seconds>(use.at).time_since_epoch().count()));
    return use;
}

}  // namespace berth::checks
