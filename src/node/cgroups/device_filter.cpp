#include "node/cgroups/device_filter.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstring>

#include "base/error.h"
#include "base/format.h"
#include "node/cgroups/hierarchy.h"
#include "os/fd.h"

namespace berth::node {
namespace {

struct DeviceNumber {
    int major_number;
    int minor_number;
};

std::vector<bpf_insn> filter_program(const std::vector<DeviceNumber>& denied) {
    constexpr std::uint8_t kLoad = BPF_LDX | BPF_W | BPF_MEM;
    constexpr std::uint8_t kSkipUnless = BPF_JMP | BPF_JNE;
    constexpr std::uint8_t kSet = BPF_ALU64 | BPF_MOV;
    constexpr std::uint8_t kExit = BPF_JMP | BPF_EXIT;
    // Registers 2, 3 and 4 get the device's type, major and minor. Register 0 is the verdict.
    std::vector<bpf_insn> program{
        {kLoad, 2, 1, offsetof(bpf_cgroup_dev_ctx, access_type), 0},
        {BPF_ALU64 | BPF_AND, 2, 0, 0, 0xFFFF},
        {kLoad, 3, 1, offsetof(bpf_cgroup_dev_ctx, major), 0},
        {kLoad, 4, 1, offsetof(bpf_cgroup_dev_ctx, minor), 0},
    };
    for (const auto& [major_number, minor_number] : denied) {
        program.insert(program.end(), {{kSkipUnless, 2, 0, 4, BPF_DEVCG_DEV_CHAR},
                                       {kSkipUnless, 3, 0, 3, major_number},
                                       {kSkipUnless, 4, 0, 2, minor_number},
                                       {kSet, 0, 0, 0, 0},
                                       {kExit, 0, 0, 0, 0}});
    }
    program.insert(program.end(), {{kSet, 0, 0, 0, 1}, {kExit, 0, 0, 0, 0}});
    return program;
}

void attach_filter(const std::string& cgroup, const std::vector<bpf_insn>& program) {
    bpf_attr request;
    std::memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insns = reinterpret_cast<std::uintptr_t>(program.data());
    request.insn_cnt = static_cast<unsigned>(program.size());
    request.license = reinterpret_cast<std::uintptr_t>("Apache-2.0");
    const Fd loaded(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request)));
    if (!loaded) fail_errno("load a device filter");

    const Fd folder = Fd::open(cgroup, O_RDONLY | O_DIRECTORY);
    std::memset(&request, 0, sizeof request);
    request.target_fd = static_cast<unsigned>(folder.get());
    request.attach_bpf_fd = static_cast<unsigned>(loaded.get());
    request.attach_type = BPF_CGROUP_DEVICE;
    request.attach_flags = BPF_F_ALLOW_MULTI;
    if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) != 0) {
        fail_errno("attach a device filter to", cgroup);
    }
}

}  // namespace

void deny_devices(const std::string& cgroup, bool unified, const Strings& files) {
    std::vector<DeviceNumber> denied;
    for (const auto& file : files) {
        struct stat status{};
        if (stat(file.c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) continue;
        denied.push_back(
            {static_cast<int>(major(status.st_rdev)), static_cast<int>(minor(status.st_rdev))});
    }

    if (unified) {
        attach_filter(cgroup, filter_program(denied));
        return;
    }
    for (const auto& [major_number, minor_number] : denied) {
        const std::string rule = formatted("c {}:{} rwm", major_number, minor_number);
        if (!set_cgroup_file(cgroup + "/devices.deny", rule))
            fail_errno("limit the devices of", cgroup);
    }
}

}  // namespace berth::node
