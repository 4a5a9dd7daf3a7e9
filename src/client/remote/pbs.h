// Reading what PBS's commands print.
#pragma once

#include "client/remote/driver.h"

namespace berth::remote::pbs_text {

// An array gives a view for each task that is listed, and one for those that wait.
std::vector<JobView> jobs_of(const std::vector<Record>& records);
// From qstat -f, as text or as JSON. Fails if the listing is neither.
std::vector<JobView> jobs_in(std::string_view listing);
// From pbsnodes -a. Fails if that lists no node.
ClusterView cluster_in(std::string_view nodes);
Import import_from(std::string_view server, std::string_view queues, std::string_view nodes);

}  // namespace berth::remote::pbs_text
