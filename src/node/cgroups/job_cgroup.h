// The cgroups that hold one job to its allocation on a node. The whole job shares them, since tasks
// that could not see each other's GPUs could not copy between those GPUs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "model/node.h"
#include "node/cgroups/peak_memory.h"

namespace berth::node {

class JobCgroup {
public:
    // With no folders the job is not confined, and every call is harmless.
    explicit JobCgroup(Strings folders = {}) : folders_(std::move(folders)) {}

    // Tries each kind of limit for real.
    static Confinement what_works();

    // If this fails, remove() clears away the part that was made.
    void create(const std::string& name, const NodeAllocation& node_allocation,
                const Confinement& kinds);
    const Strings& folders() const { return folders_; }
    // Whether the job can open only the GPUs of its allocation.
    bool hides_other_gpus() const { return hides_other_gpus_; }

    // Moves the process into the cgroups. A `pid` of 0 is the calling process.
    void admit(pid_t pid) const;
    std::vector<pid_t> members() const;
    bool ran_out_of_memory() const;
    // Empty unless the job has a cgroup that counts its memory.
    std::optional<MemoryReading> read_memory() const;
    void remove() const;

private:
    std::string make(const std::string& base, const std::string& name);
    void limit_cores(const std::string& name, const std::vector<int>& threads);
    void limit_memory(const std::string& name, Mib memory);
    void limit_gpus(const std::string& name, const std::vector<Gpu>& allowed);
    // The content of the first of these files that any of the cgroups has.
    std::string read(std::initializer_list<const char*> names) const;

    Strings folders_;
    bool hides_other_gpus_ = false;
};

}  // namespace berth::node
