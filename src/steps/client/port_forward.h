// Brings a port of one of a job's nodes to this host's loopback.
#pragma once

#include <functional>
#include <memory>

#include "base/interface.h"
#include "steps/client/job_connection.h"

namespace berth::steps {

using OnRefusal = std::function<void(const Error&)>;

// The way to the port, during one run of the job.
class PortRoute : public Interface {
public:
    // Joins a local connection to the port.
    virtual void carry(Fd local) = 0;
    // Does what has become possible. Returns false once the route has closed.
    virtual bool advance(const OnRefusal& on_refusal) = 0;
    virtual void watch(Poller& poller) = 0;
};

// Through the step server of a job that berth runs.
std::unique_ptr<PortRoute> route_through_job(JobConnection job_connection, std::size_t part,
                                             int port);

// Takes connections at `listener` until the route closes. It takes only this user's and root's,
// since a notebook server is a shell to whoever reaches it.
void forward_port(PortRoute& route, const Fd& listener, const OnRefusal& on_refusal);

}  // namespace berth::steps
