// An agent's view of its GPUs. Nothing here waits for the driver: the agent asks for a reading, and
// carries on until Agent::gpus_read() says that one has come.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/interface.h"
#include "protocol/messages/gpus.h"
#include "protocol/messages/orders.h"

namespace berth::node {

// The job that each process is part of, or nothing for one that is outside berth. A process that
// cannot be found is left out.
using ProcessOwners = std::map<pid_t, std::optional<AttemptId>>;

class GpuSource : public Interface {
public:
    virtual GpuRound ask() = 0;
    // Whether all that can be learnt of these GPUs, as of that round, is in the node's Hardware.
    virtual bool has_read(const Strings& gpus, GpuRound round) const = 0;
    // Empty if the GPU has not been read lately.
    virtual std::optional<GpuLoad> load_of(const std::string& gpu) const = 0;
    virtual ProcessOwners owners_of(const std::vector<GpuProcess>& processes) const = 0;
    // Lets go of the driver until the next ask().
    virtual void release() = 0;
};

}  // namespace berth::node
