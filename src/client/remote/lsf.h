// Reading what LSF's commands print.
#pragma once

#include "client/remote/driver.h"

namespace berth::remote::lsf_text {

// For bjobs -o. Only LSF 10.1 and later know of GPUs.
std::string job_format(bool with_gpus);
// Whether a line from bjobs says only that it has no such job.
bool is_about_no_job(std::string_view line);
// An array's waiting tasks share a view. Fails if the listing is not in that format.
std::vector<JobView> jobs_in(std::string_view listing, bool with_gpus);

constexpr const char* kQueueFormat = "queue_name max_runlimit default_runlimit hosts delimiter='^'";

// What bhosts -w, bhosts -gpu -w, lshosts -w, and bqueues -o or -l have printed. All but the first
// may be empty.
struct HostListings {
    std::string slots;
    std::string gpus;
    std::string hardware;
    std::string queues;
};
// Fails if the first lists no host.
ClusterView cluster_in(const HostListings& listings);

}  // namespace berth::remote::lsf_text
