// The cgroups that hold one job to its share of a node. There is one fence for the whole job, since
// tasks that could not see each other's GPUs could not copy between them.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "model/node.h"

namespace berth::node {

class JobCgroup {
public:
    // With no folders it holds nothing, and every call is harmless.
    explicit JobCgroup(Strings folders = {}) : folders_(std::move(folders)) {}

    // Tries each kind of limit for real.
    static Confinement what_works();

    // If this fails, remove() clears away the part that was made.
    void create(const std::string& name, const NodeAllocation& node_allocation,
                const Confinement& kinds);
    const Strings& folders() const { return folders_; }
    // Whether the share's GPUs are the only ones that can be opened.
    bool hides_other_gpus() const { return hides_other_gpus_; }

    // 0 is the calling process.
    void admit(pid_t pid) const;
    std::vector<pid_t> members() const;
    bool ran_out_of_memory() const;
    // 0 if the kernel does not say.
    Mib peak_memory() const;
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
