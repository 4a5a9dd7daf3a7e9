#include "model/allocation_outline.h"

#include <algorithm>

#include "base/host_list.h"

namespace berth {
namespace {

NodeAllocation amounts_of(const NodeAllocation& held) {
    NodeAllocation amounts{.node = held.node,
                           .cpus = held.cpus,
                           .tasks = held.tasks,
                           .memory = held.memory,
                           .threads = held.threads};
    for (const Gpu& gpu : held.gpus) amounts.gpus.push_back({.index = gpu.index});
    return amounts;
}

bool follows(const NodeAllocation& held, const NodeAllocation& previous) {
    return held.node == next_host(previous.node) && held.cpus == previous.cpus &&
           held.tasks == previous.tasks && held.memory == previous.memory &&
           held.threads == previous.threads &&
           std::ranges::equal(held.gpus, previous.gpus, {}, &Gpu::index, &Gpu::index);
}

Address next_address(const Address& address) {
    return {.host = next_host(address.host), .port = address.port};
}

}  // namespace

AllocationOutline outline_of(const Allocation& allocation, const std::vector<Address>& addresses) {
    AllocationOutline outline;
    for (std::size_t part = 0; part < allocation.size(); ++part) {
        const bool continues_run =
            part > 0 && follows(allocation[part], allocation[part - 1]) &&
            (addresses.empty() || addresses[part] == next_address(addresses[part - 1]));
        if (continues_run) {
            ++outline.back().count;
            continue;
        }

        outline.push_back({.first = amounts_of(allocation[part])});
        if (!addresses.empty()) outline.back().address = addresses[part];
    }
    return outline;
}

Allocation allocation_in(const AllocationOutline& outline) {
    Allocation allocation;
    for (const NodeRun& run : outline) {
        NodeAllocation held = run.first;
        for (int added = 0; added < run.count; ++added) {
            allocation.push_back(held);
            held.node = next_host(held.node);
        }
    }
    return allocation;
}

std::vector<Address> addresses_in(const AllocationOutline& outline) {
    std::vector<Address> addresses;
    for (const NodeRun& run : outline) {
        if (!run.address) continue;
        Address address = *run.address;
        for (int added = 0; added < run.count; ++added) {
            addresses.push_back(address);
            address = next_address(address);
        }
    }
    return addresses;
}

}  // namespace berth
