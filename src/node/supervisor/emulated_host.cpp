#include "node/supervisor/emulated_host.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "base/format.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace berth::node {
namespace {

// An address outside 127.0.0.0/16. MPI takes a name that leads to one of the host's own interfaces
// for the host itself.
std::string loopback_address_of(const std::string& node) {
    const std::uint64_t hash = stable_hash(node);
    return formatted("127.{}.{}.{}", 1 + (hash % 254), (hash >> 8U) % 256,
                     1 + ((hash >> 16U) % 254));
}

std::string hosts_file_for(const Launch& launch) {
    std::string text;
    for (const NodeAllocation& part : launch.view.job.attempt.allocation) {
        if (part.node != host_name())
            text += formatted("{} {}\n", loopback_address_of(part.node), part.node);
    }
    return text + try_read_file("/etc/hosts").value_or("");
}

// The NIS domain is where an emulated node keeps the machine's own name, so it must be free.
bool has_nis_domain() {
    utsname system{};
    uname(&system);
    const std::string_view domain = std::data(system.domainname);
    return !is_among(domain, {"", "(none)", "localdomain"}) && !domain.starts_with(kEmulatedOn);
}

bool write_proc_file(const char* path, const std::string& text) {
    return write_all(Fd::try_open(path, O_WRONLY).get(), text);
}

// The user keeps their own ids. Mounts made here stay here, and those made outside still arrive.
bool enter_namespaces() {
    const uid_t uid = geteuid();
    const gid_t gid = getegid();
    if (unshare(CLONE_NEWUTS | CLONE_NEWNS | (uid == 0 ? 0 : CLONE_NEWUSER)) != 0) return false;
    if (uid != 0) {
        const bool is_mapped = write_proc_file("/proc/self/setgroups", "deny") &&
                               write_proc_file("/proc/self/uid_map", formatted("{0} {0} 1", uid)) &&
                               write_proc_file("/proc/self/gid_map", formatted("{0} {0} 1", gid));
        if (!is_mapped) return false;
    }
    return mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}

// The new file is written to a file system that is mounted only for that moment, where no other
// process can reach it.
bool replace_hosts_file(const std::string& text) {
    if (mount("tmpfs", "/tmp", "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") != 0) return false;
    const Fd file(open("/tmp/hosts", O_WRONLY | O_CREAT | O_CLOEXEC, 0));
    const bool is_written = write_all(file.get(), text) && fchmod(file.get(), 0644) == 0;
    const bool is_bound =
        is_written && mount("/tmp/hosts", "/etc/hosts", nullptr, MS_BIND, nullptr) == 0;
    if (umount2("/tmp", MNT_DETACH) != 0) fail_errno("unmount the file system at", "/tmp");
    return is_bound;
}

bool take_host_name(const std::string& node, const std::string& hosts) {
    const std::string domain = formatted("{}{}", kEmulatedOn, host_name());
    const bool has_namespaces = enter_namespaces();
    return has_namespaces && replace_hosts_file(hosts) &&
           setdomainname(domain.data(), domain.size()) == 0 &&
           sethostname(node.data(), node.size()) == 0;
}

// Both folders are the user's, who could put a link in the place of either.
void bind_folder(const std::string& source, const std::string& target) {
    const Fd from = Fd::try_open(source, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    const Fd to = Fd::try_open(target, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    mount(formatted("/proc/self/fd/{}", from.get()).c_str(),
          formatted("/proc/self/fd/{}", to.get()).c_str(), nullptr, MS_BIND, nullptr);
}

// A new user namespace grants them all, and the step server never calls exec, which drops them.
void drop_capabilities() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    if (syscall(SYS_capset, &header, none.data()) != 0) fail_errno("drop capabilities");
}

}  // namespace

void EmulatedHost::prepare(const Launch& launch) {
    const std::string& node = launch.node_allocation().node;
    if (has_namespaces_ || node == host_name() || has_nis_domain()) return;

    // Some kernels grant a user namespace and then refuse its use, and no process can leave one.
    const pid_t trial = fork_to_run(
        "berth-trial", {}, [&] { return take_host_name(node, hosts_file_for(launch)) ? 0 : 1; });
    has_namespaces_ = wait_for(trial).shell_code() == 0;
}

void EmulatedHost::enter(const Launch& launch, const std::string& own_tmp,
                         const std::string& common_tmp) const {
    if (!has_namespaces_.value_or(false)) return;
    const std::string& node = launch.node_allocation().node;
    const bool is_named = take_host_name(node, hosts_file_for(launch));
    if (!is_named) fail_errno("take the host name", node);
    if (own_tmp != common_tmp) bind_folder(own_tmp, common_tmp);
    if (geteuid() != 0) drop_capabilities();
}

}  // namespace berth::node
