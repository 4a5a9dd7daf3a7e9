#include "admin/storage_check.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "os/process.h"

namespace berth {
namespace {

Finding storage_finding(Severity severity, std::string message, std::string fix = {}) {
    return {.rule = "shared-storage",
            .severity = severity,
            .message = std::move(message),
            .fix = std::move(fix)};
}

Finding storage_error(std::string message, std::string fix) {
    return storage_finding(Severity::error, std::move(message), std::move(fix));
}

bool is_nfs(const Mount& mount) { return mount.type == "nfs" || mount.type == "nfs4"; }

std::optional<Finding> find_local_locks(const Mount& mount, const StorageSettings& settings) {
    const auto local_because = [&](const std::string& cause, std::string fix) {
        return storage_error(
            formatted("other hosts cannot see the locks on '{}', because {}", mount.path, cause),
            std::move(fix));
    };

    // Of NFS, CIFS, Lustre, and GFS2 and OCFS2. NFS's local_lock=flock leaves POSIX locks shared.
    for (const char* option :
         {"nolock", "local_lock=all", "local_lock=posix", "nobrl", "localflock", "localflocks"}) {
        if (!is_among(option, mount.options)) continue;
        return local_because(formatted("it is mounted with '{}'", option),
                             formatted("mount it without '{}' on every controller's host", option));
    }

    // It was off by default before Lustre 2.13.
    if (mount.type == "lustre" && !is_among("flock", mount.options)) {
        return local_because("it is mounted without 'flock'",
                             "mount it with 'flock' on every controller's host");
    }
    if (mount.type == "beegfs" && settings.beegfs_locks_are_local) {
        return local_because("BeeGFS keeps them on each client",
                             "set tuneUseGlobalFileLocks = true in beegfs-client.conf on every "
                             "controller's host, and mount it again");
    }
    if (mount.type == "fuse.sshfs")
        return local_because("sshfs keeps them on each client", "use a folder on NFSv4");
    return std::nullopt;
}

Findings find_nfs_faults(const Mount& mount, const StorageSettings& settings) {
    if (mount.type != "nfs4") {
        return {storage_error(
            formatted("'{}' is on NFSv3, where a dead host keeps its locks until it is back, so no "
                      "standby could take over",
                      mount.path),
            "mount it with vers=4.1 or later")};
    }

    Findings faults;
    for (const char* option : {"soft", "softerr"}) {
        if (!is_among(option, mount.options)) continue;
        faults.push_back(storage_finding(
            Severity::warning,
            formatted("'{}' is mounted with '{}', so a slow server makes commits fail", mount.path,
                      option),
            "mount it with 'hard'"));
    }
    if (settings.nfs_recovers_lost_locks) {
        faults.push_back(storage_error(
            "nfs.recover_lost_locks is on, so a leader that has lost its lock could go on writing",
            "write N to /sys/module/nfs/parameters/recover_lost_locks, and take the setting out of "
            "/etc/modprobe.d and the kernel's command line"));
    }
    return faults;
}

Finding describe_storage(const std::string& folder, const Mount& mount) {
    if (is_nfs(mount)) {
        return storage_finding(
            Severity::note, formatted("'{}' is on NFSv4, and the server keeps its locks", folder));
    }
    if (is_among(mount.type, {"ext3", "ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlay"})) {
        return storage_finding(
            Severity::warning,
            formatted("'{}' is on {}, which only one host can mount at a time", folder, mount.type),
            "that is right for a replicated disk; otherwise, mount the shared storage there");
    }
    return storage_finding(
        Severity::warning,
        formatted("'{}' is on {}, where berth has not been tested", folder, mount.type),
        "make sure that it frees a dead host's POSIX locks, and then fails that host's reads and "
        "writes, as NFSv4 does");
}

StorageSettings read_storage_settings() {
    // BeeGFS has a folder for each mount. If they differ, berth cannot tell which one counts.
    const std::string beegfs = "/proc/fs/beegfs";
    const Strings clients = list_folder(beegfs);
    const auto has_local_locks = [&](const std::string& client) {
        const auto config = try_read_file(formatted("{}/{}/config", beegfs, client));
        return contains(config.value_or(""), "tuneUseGlobalFileLocks = 0");
    };

    const auto recovers = try_read_file("/sys/module/nfs/parameters/recover_lost_locks");
    return {.nfs_recovers_lost_locks = recovers.value_or("").starts_with('Y'),
            .beegfs_locks_are_local =
                !clients.empty() && std::ranges::all_of(clients, has_local_locks)};
}

// Whoever can change the folder, or rename one above it, can run jobs as anyone.
std::optional<Finding> find_other_writers(const std::string& folder) {
    for (std::string path = folder; path != "/"; path = parent_of(path)) {
        struct stat status{};
        if (stat(path.c_str(), &status) != 0) fail_errno("examine", path);

        const std::string message =
            formatted("others can change '{}', and so take over the cluster", path);
        if (status.st_uid != 0 && status.st_uid != geteuid()) {
            return storage_error(message, formatted("use another folder, or run: chown {} {}",
                                                    geteuid(), shell_quoted(path)));
        }
        const bool protects_entries = path != folder && (status.st_mode & S_ISVTX) != 0;
        if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !protects_entries) {
            return storage_error(message, formatted("use another folder, or run: chmod go-w {}",
                                                    shell_quoted(path)));
        }
    }
    return std::nullopt;
}

std::optional<Finding> try_lock_between_processes(const std::string& file) {
    constexpr int kShutOut = 0;
    constexpr int kLockedToo = 2;
    const std::string fix = "use storage that has POSIX locks, such as NFSv4";

    Fd lock;
    try {
        lock = claim_pid_file(file);
    } catch (const Failure& failure) {
        return storage_error(failure.what(), fix);
    }

    const pid_t rival = fork_to_run("berth-storage", {},
                                    [&] { return claim_pid_file(file) ? kLockedToo : kShutOut; });
    if (wait_for(rival).shell_code() == kShutOut && lock) return std::nullopt;
    return storage_error(
        formatted("a lock in '{}' does not keep another process out", parent_of(file)), fix);
}

std::optional<Finding> try_scratch_file(const std::string& folder, const Mount& mount) {
    const std::string squash_fix = "export it to the controllers' hosts with no_root_squash";

    std::string file = folder + "/.lock-check-XXXXXX";
    struct stat status{};
    if (const Fd made(mkostemp(file.data(), O_CLOEXEC)); !made || fstat(made.get(), &status) != 0) {
        const int reason = errno;
        const bool may_be_squashed = reason == EACCES && geteuid() == 0 && is_nfs(mount);
        return storage_error(
            formatted("cannot write in '{}': {}", folder, errno_text(reason)),
            may_be_squashed ? squash_fix : "mount it read-write, and give the folder to this user");
    }

    std::optional<Finding> fault;
    if (status.st_uid == geteuid()) {
        fault = try_lock_between_processes(file);
    } else {
        fault =
            storage_error(formatted("the storage gives this user's files in '{}' to uid {}", folder,
                                    status.st_uid),
                          is_nfs(mount) ? squash_fix : "mount it so that files keep their owners");
    }
    unlink(file.c_str());
    return fault;
}

// It may hang.
Findings examine_folder_directly(const std::string& given) {
    if (!Fd::try_open(given, O_PATH | O_DIRECTORY)) {
        return {storage_error(formatted("cannot open '{}': {}", given, errno_text(errno)),
                              "mount the shared storage on this host, with that folder in it")};
    }
    const std::string folder = real_path(given);
    const Mount mount = mount_holding(folder);

    Findings findings = judge_shared_mount(folder, mount, read_storage_settings());
    for (const auto& fault : {try_scratch_file(folder, mount), find_other_writers(folder)}) {
        if (fault) findings.push_back(*fault);
    }
    return findings;
}

// For the pipe from the child: each finding's severity, message and fix, with a NUL after each.
std::string pack_findings(const Findings& findings) {
    std::string packed;
    for (const Finding& finding : findings) {
        packed += std::to_string(static_cast<int>(finding.severity)) + '\0';
        packed += finding.message + '\0';
        packed += finding.fix + '\0';
    }
    return packed;
}

Findings unpack_findings(std::string_view packed) {
    const auto fields = split(packed, std::string_view("\0", 1));
    Findings findings;
    for (std::size_t i = 0; i + 2 < fields.size(); i += 3) {
        findings.push_back(storage_finding(static_cast<Severity>(to_number(fields[i]).value_or(0)),
                                           std::string(fields[i + 1]), std::string(fields[i + 2])));
    }
    return findings;
}

}  // namespace

Findings judge_shared_mount(const std::string& folder, const Mount& mount,
                            const StorageSettings& settings) {
    Findings findings;
    if (is_nfs(mount)) findings = find_nfs_faults(mount, settings);
    if (const auto local = find_local_locks(mount, settings)) findings.push_back(*local);
    if (findings.empty()) findings.push_back(describe_storage(folder, mount));
    return findings;
}

Findings examine_shared_storage(const std::string& folder, Seconds timeout) {
    Pipe report = make_pipe();
    const pid_t child = fork_to_run("berth-storage", {report.write.get()}, [&] {
        // A child that cannot be killed must not keep the caller's output open.
        close_descriptors_from(STDIN_FILENO, {report.write.get()});
        return write_all(report.write.get(), pack_findings(examine_folder_directly(folder))) ? 0
                                                                                             : 1;
    });
    report.write = {};

    pollfd readable{.fd = report.read.get(), .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(Millis{timeout}.count()))) <= 0) {
        kill(child, SIGKILL);
        return {storage_error(formatted("the storage at '{}' does not answer within {}", folder,
                                        format_duration(timeout)),
                              "check its server and the network; an NFS server that has just "
                              "restarted gives no locks "
                              "until its grace period is over")};
    }

    const std::string packed = read_all(report.read.get(), "the storage's check", kLargestFile);
    if (wait_for(child).shell_code() == 0) return unpack_findings(packed);
    return {storage_error(formatted("the storage at '{}' failed while it was examined", folder),
                          "check its server and the network, and run this again")};
}

}  // namespace berth
