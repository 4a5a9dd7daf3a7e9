// Sees what really runs on every machine, whatever berth believes, and checks the promises that
// must hold at every moment.
#pragma once

#include <map>
#include <set>
#include <string>

#include "protocol/messages/orders.h"
#include "simulation.h"

namespace berth::faults {

class Witness {
public:
    explicit Witness(Simulation& simulation) : simulation_(simulation) {}

    // The part's processes have started, or have all gone.
    void started(const Launch& launch);
    void ended(const std::string& node, AttemptId attempt);
    void power_lost(const std::string& node);
    // The script has exited with 0.
    void succeeded(const Launch& launch);

    bool is_running(const std::string& node, AttemptId attempt) const {
        return running_.contains({node, attempt});
    }
    int runs_of(const Job& job) const;
    bool has_succeeded(const Job& job) const;
    int jobs_run() const { return static_cast<int>(runs_.size()); }

private:
    struct Running {
        Job job;
        bool is_script = false;
        NodeAllocation held;
    };

    void check_script(const JobView& view) const;

    Simulation& simulation_;
    std::map<std::pair<std::string, AttemptId>, Running> running_;  // by node
    // These go by a task's name, such as 7_2, since a task may change its id.
    std::map<std::string, int> runs_;
    std::map<JobId, std::set<std::string>> successes_;  // by submission
    std::map<JobId, int> sizes_;                        // of the submissions that have run
};

}  // namespace berth::faults
