// What `berth why` says, for it and for the live views.
#pragma once

#include <functional>
#include <string>

#include "client/connection/cluster.h"
#include "os/diagnostic.h"

namespace berth {

constexpr std::int64_t kLogEnd = 1 << 15;

// The last kLogEnd bytes of a job's stderr, or else of its stdout.
using EndOfLog = std::function<std::string(bool error)>;
// With this process's own rights.
EndOfLog log_ends(Cluster& cluster, const Job& job);

std::string why_as_text(Cluster& cluster, const JobRef& job, Palette palette);
std::string why_as_json(const Explanation& explanation, const EndOfLog& end_of_log);

}  // namespace berth
