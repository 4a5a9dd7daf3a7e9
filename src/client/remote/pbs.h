// Reading what PBS's commands print. Their JSON is not used, since it is often malformed.
#pragma once

#include "client/remote/driver.h"

namespace berth::remote::pbs_text {

// From qstat -f, qstat -Qf or pbsnodes -a. What a block is about is under the empty key.
std::vector<Record> blocks_in(std::string_view listing);
// An array gives a view for each task that is listed, and one for those that wait.
std::vector<JobView> jobs_in(std::string_view listing);
ClusterView cluster_in(std::string_view nodes);
Import import_from(std::string_view server, std::string_view queues, std::string_view nodes);

}  // namespace berth::remote::pbs_text
