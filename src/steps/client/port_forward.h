// Brings a port of one of a job's nodes to this host's loopback.
#pragma once

#include <functional>

#include "steps/client/job_connection.h"

namespace berth::steps {

// Takes connections at `listener` until the job ends. It takes only this user's and root's, since a
// notebook server is a shell to whoever reaches it.
void forward_port(JobConnection& job_connection, std::size_t part, int port, const Fd& listener,
                  const std::function<void(const Error&)>& on_refusal);

}  // namespace berth::steps
