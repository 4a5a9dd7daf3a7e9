// The port at which a job's processes find each other on its first node.
#pragma once

#include "model/job_ref.h"
#include "os/fd.h"

namespace berth::node {

struct HeadPort {
    int number = 0;  // 0 if none is free
    Fd claim;        // keeps the port from every other job on this host, of any node or cluster
};

HeadPort claim_head_port(JobId job);

}  // namespace berth::node
