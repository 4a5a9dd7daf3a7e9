// Reading what LSF's commands print.
#pragma once

#include "client/remote/driver.h"

namespace berth::remote::lsf_text {

// For bjobs -o. Only LSF 10.1 and later know of GPUs.
std::string job_format(bool with_gpus);
// An array's waiting tasks share a view.
std::vector<JobView> jobs_in(std::string_view listing, bool with_gpus);

constexpr const char* kQueueFormat = "queue_name max_runlimit default_runlimit hosts delimiter='^'";

// What bhosts -w, bhosts -gpu -w, lshosts -w and bqueues -o have printed. All but the first may be
// empty.
struct HostListings {
    std::string slots;
    std::string gpus;
    std::string hardware;
    std::string queues;
};
ClusterView cluster_in(const HostListings& listings);

}  // namespace berth::remote::lsf_text
