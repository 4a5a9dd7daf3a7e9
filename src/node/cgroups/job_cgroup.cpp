#include "node/cgroups/job_cgroup.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "node/cgroups/device_filter.h"
#include "node/cgroups/hierarchy.h"
#include "node/cgroups/jobs_unit.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::node {
namespace {

void require_set(const std::string& path, std::string_view value) {
    if (!set_cgroup_file(path, value))
        fail_errno(formatted("write '{}' to", trim(value, "\n")), path);
}

// From /dev, not from NVML, so that a card that the site leaves out or cannot read is denied too.
Strings gpu_device_files() {
    constexpr std::string_view kStem = "nvidia";
    Strings files;
    for (const auto& name : list_folder("/dev")) {
        if (name.starts_with(kStem) && all_digits(name.substr(kStem.size())))
            files.push_back("/dev/" + name);
    }
    return files;
}

// The slices of a card share its file, and each is opened through two of these.
Strings slice_device_files() {
    const std::string folder = "/dev/nvidia-caps/";
    Strings files = list_folder(folder);
    for (std::string& file : files) file.insert(0, folder);
    return files;
}

}  // namespace

Confinement JobCgroup::what_works() {
    if (geteuid() != 0) return {.gap = "jobs are not confined, since berth is not running as root"};
    // Nothing can be tried while the unit is down, and no job starts either. Jobs must not run
    // unconfined once it is back.
    if (uses_jobs_unit() && !is_jobs_unit_running())
        return {.cores = true, .memory = true, .devices = true};

    Confinement works;
    Strings lacking;
    std::string reason;
    for (const auto& [kind, label] : {std::pair(&Confinement::cores, "cores"),
                                      {&Confinement::memory, "memory"},
                                      {&Confinement::devices, "GPUs"}}) {
        Confinement only;
        only.*kind = true;
        JobCgroup trial;
        try {
            trial.create("berth-trial-" + random_token(), {.memory = 64}, only);
            works.*kind = true;
        } catch (const Failure& failure) {
            lacking.emplace_back(label);
            reason = failure.what();
        }
        trial.remove();
    }

    if (!lacking.empty()) {
        works.gap = formatted("jobs are not held to their {}: {}", join(lacking, " or "), reason);
    }
    return works;
}

void JobCgroup::create(const std::string& name, const NodeAllocation& node_allocation,
                       const Confinement& kinds) {
    if (kinds.memory) limit_memory(name, node_allocation.memory);
    if (kinds.cores) limit_cores(name, node_allocation.threads);
    if (kinds.devices) limit_gpus(name, node_allocation.gpus);
}

std::string JobCgroup::make(const std::string& base, const std::string& name) {
    std::string folder = base + "/" + name;
    if (!is_among(folder, folders_)) folders_.push_back(folder);
    make_cgroup(folder);
    return folder;
}

// Every NUMA node stays open, since on Grace Hopper some of them are the GPUs' memory.
void JobCgroup::limit_cores(const std::string& name, const std::vector<int>& threads) {
    const auto [base, unified] = cgroup_base("cpuset");
    const std::string folder = make(base, name);
    if (!unified) require_set(folder + "/cpuset.mems", read_file(base + "/cpuset.mems"));

    Strings numbers;
    for (const int thread : threads) numbers.push_back(std::to_string(thread));
    const std::string all = base + (unified ? "/cpuset.cpus.effective" : "/cpuset.cpus");
    require_set(folder + "/cpuset.cpus", threads.empty() ? read_file(all) : join(numbers, ","));
}

void JobCgroup::limit_memory(const std::string& name, Mib memory) {
    const auto [base, unified] = cgroup_base("memory");
    const std::string folder = make(base, name);
    if (memory == 0) return;
    const std::string bytes = std::to_string(memory * 1024 * 1024);
    require_set(folder + (unified ? "/memory.max" : "/memory.limit_in_bytes"), bytes);
    // These are there only if the kernel counts swap.
    set_cgroup_file(folder + "/memory.swap.max", "0");
    set_cgroup_file(folder + "/memory.memsw.limit_in_bytes", bytes);
}

void JobCgroup::limit_gpus(const std::string& name, const std::vector<Gpu>& allowed) {
    const auto [base, unified] = cgroup_base("devices");
    const std::string folder = make(base, name);
    Strings denied = gpu_device_files();
    Strings own;
    for (const Gpu& gpu : allowed) {
        // Under WSL the cards have no files of their own, and there is nothing to deny.
        if (!is_among(gpu.device, denied)) return;
        own.push_back(gpu.device);
        if (gpu.slice) std::ranges::copy(gpu.slice->devices, std::back_inserter(own));
    }
    if (own.size() > allowed.size())
        std::ranges::copy(slice_device_files(), std::back_inserter(denied));

    std::erase_if(denied, [&](const std::string& file) { return is_among(file, own); });
    deny_devices(folder, unified, denied);
    hides_other_gpus_ = true;
}

void JobCgroup::admit(pid_t pid) const {
    for (const auto& folder : folders_) require_set(folder + "/cgroup.procs", std::to_string(pid));
}

std::vector<pid_t> JobCgroup::members() const {
    std::vector<pid_t> pids;
    for (const auto& line : items(read({"cgroup.procs"}), "\n")) {
        // A process of another pid namespace is listed as 0, which kill() would take for our group.
        if (const auto pid = to_number(line).value_or(0); pid > 0)
            pids.push_back(static_cast<pid_t>(pid));
    }
    return pids;
}

bool JobCgroup::ran_out_of_memory() const {
    return std::ranges::any_of(items(read({"memory.events", "memory.oom_control"}), "\n"),
                               [](const std::string& line) {
                                   return line.starts_with("oom_kill ") && line != "oom_kill 0";
                               });
}

std::optional<MemoryReading> JobCgroup::read_memory() const {
    const std::string stat = read({"memory.stat"});
    if (stat.empty()) return std::nullopt;
    const std::string peak = read({"memory.peak", "memory.max_usage_in_bytes"});
    const std::string kernel = read({"memory.kmem.usage_in_bytes"});
    return parse_memory(stat, std::strtoll(peak.c_str(), nullptr, 10),
                        std::strtoll(kernel.c_str(), nullptr, 10));
}

void JobCgroup::remove() const {
    for (const auto& folder : folders_) rmdir(folder.c_str());
}

std::string JobCgroup::read(std::initializer_list<const char*> names) const {
    for (const auto& folder : folders_) {
        for (const char* name : names) {
            if (auto text = try_read_file(folder + "/" + name)) return *text;
        }
    }
    return {};
}

}  // namespace berth::node
