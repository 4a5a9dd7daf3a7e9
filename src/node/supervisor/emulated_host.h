// Makes an emulated node look like a host of its own to the job's processes.
#pragma once

#include <optional>
#include <string>

#include "protocol/messages/orders.h"

namespace berth::node {

class EmulatedHost {
public:
    // In the supervisor. The first call finds out whether the kernel gives namespaces.
    void prepare(const Launch& launch);

    // In a process of the job. Gives it the node's host name, and an /etc/hosts in which the job's
    // nodes have loopback addresses. The node's `own_tmp` folder then stands at the path
    // `common_tmp`. A user who is not root needs a user namespace for this. Where the kernel
    // refuses, nothing changes.
    void enter(const Launch& launch, const std::string& own_tmp,
               const std::string& common_tmp) const;

private:
    std::optional<bool> has_namespaces_;
};

}  // namespace berth::node
