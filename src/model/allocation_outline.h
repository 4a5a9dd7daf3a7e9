// A job's allocation in brief, as the nodes other than its first are told it.
//
// A node needs the names and addresses of the job's other nodes, and what the job has on each, to
// write host files and to start steps. Of the GPUs it needs only the indices. Without their UUIDs
// most nodes are alike, so "gpu001 to gpu500, at 10.0.0.1 and up, each with 64 CPUs and GPUs 0 to
// 7" takes a few runs, however many nodes there are.
#pragma once

#include <optional>
#include <vector>

#include "base/address.h"
#include "model/node.h"

namespace berth {

// Neighbours in an allocation that have the same amounts, and whose names and addresses count up.
struct NodeRun {
    NodeAllocation first;            // its name, CPUs, threads, tasks, memory and GPUs' indices
    std::optional<Address> address;  // of the first node; none on a cluster of one machine
    int count = 1;
};

using AllocationOutline = std::vector<NodeRun>;

// `addresses` has one for each node, or none.
AllocationOutline outline_of(const Allocation& allocation, const std::vector<Address>& addresses);
Allocation allocation_in(const AllocationOutline& outline);
std::vector<Address> addresses_in(const AllocationOutline& outline);

}  // namespace berth
