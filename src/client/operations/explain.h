// Says why a job waits, or why it died.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "client/checks/diagnosis.h"
#include "client/connection/cluster.h"

namespace berth::operations {

using checks::kLogEnd;

enum class Stream : std::uint8_t { output, error };
// Returns the last kLogEnd bytes that the job's latest run wrote to a stream. Returns nullopt if
// the file is missing or cannot be read.
using LogReader = std::function<std::optional<std::string>(const Job& job, Stream stream)>;

// Reads with this process's own rights, on this host or at the cluster's site.
LogReader own_log_reader(Cluster& cluster);
// Has the controller read as the job's owner. This is for the web server, which has no rights.
LogReader delegated_log_reader(BerthCluster& cluster);

struct Why {
    Explanation explanation;  // from the cluster
    checks::Diagnosis cause;  // the main reason, which for a finished job may come from its logs
    bool has_unread_log = false;
};
Why explain(Cluster& cluster, const JobRef& job, const LogReader& read_log);

}  // namespace berth::operations
