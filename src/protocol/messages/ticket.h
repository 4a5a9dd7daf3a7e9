// The way into a running job, which the controller gives to the job's owner.
#pragma once

#include <string>
#include <vector>

#include "base/address.h"
#include "model/job.h"

namespace berth {

// Lets its bearer into one attempt of a job, as the job's owner.
struct Ticket {
    JobView view;
    std::string cluster;
    std::vector<Address> addresses;  // of each part's agent; none on a single machine
    std::string secret;
};

}  // namespace berth
