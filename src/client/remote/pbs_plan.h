// What berth adds to a job for a PBS server, so that the job's ending is known and its dependencies
// mean what they do elsewhere.
#pragma once

#include <vector>

#include "client/remote/cluster.h"
#include "client/remote/exit_records.h"

namespace berth::remote {

class PbsPlan {
public:
    // Asks the server whether it keeps a history, and about the jobs that `dependency` names.
    PbsPlan(ForeignCluster& cluster, const Dependency& dependency);

    // The dependency to give to qsub, and the jobs in it that are arrays.
    const Dependency& dependency() const { return dependency_; }
    const std::vector<JobId>& arrays() const { return arrays_; }

    // Returns the script to send in place of `script`, and notes in the receipt's `spec` where the
    // job's records and output will be.
    std::string prepare(const std::string& script, JobSpec& spec) const;

private:
    Dependency planned(const Condition& condition);
    std::string log_path(const JobSpec& spec, const std::string& given, char letter) const;

    ForeignCluster& cluster_;
    bool has_history_;
    Dependency dependency_;
    std::vector<JobId> arrays_;
    std::vector<ArrayCheck> checks_;
};

}  // namespace berth::remote
