// Pieces of a change to a job that is in the queue, whichever dialect it came in. A dialect reads
// the new values as it would at submission, into a `fresh` request, and copies from there the
// fields that the user named.
#pragma once

#include <optional>
#include <string>

#include "dialects/common/dialect.h"
#include "protocol/messages/requests.h"

namespace berth {

// `options` are in the dialect's grammar for submission.
Draft fresh_draft(const Conventions& conventions, const Settings& options, Origin origin);

struct NewShape {
    std::optional<int> nodes;
    std::optional<int> tasks;
    std::optional<int> tasks_per_node;
    std::optional<int> cpus_per_task;
};

// Keeps the numbers that are not given, and the GPUs and memory of each node.
void reshape(Resources& resources, const NewShape& wanted);
void set_gpus_per_node(Resources& resources, int count, const GpuKind& kind);
void take_gpus(Resources& resources, const Resources& fresh);
void take_memory(Resources& resources, const Resources& fresh);

// An empty path leaves that stream as it is.
Streams redirected(Streams streams, const std::string& output, const std::string& error);

}  // namespace berth
