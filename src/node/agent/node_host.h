// What an agent's server needs of the machine that it runs on. AgentDaemon is the real one, and the
// fault simulator has another.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "config/setup/membership.h"
#include "node/agent/gpu_source.h"
#include "node/supervisor/spool.h"
#include "protocol/loop/link.h"
#include "protocol/messages/orders.h"

namespace berth::node {

// Where to call a controller.
struct Endpoint {
    Address address;
    unsigned turn = 0;  // picks among the addresses that the host's name has
};

// The way from this host to the controllers.
class ControllerRoute : public Interface {
public:
    virtual bool is_remote() const = 0;
    virtual Address joined_address() const = 0;
    virtual const KnownControllers& known() const = 0;
    // For this agent and the next.
    virtual void remember(const KnownControllers& controllers) = 0;
    // A new connection. Fails if it cannot even be begun.
    virtual LinkPtr open(const Endpoint& endpoint, LinkHandlers handlers) = 0;
    virtual void renew(const Credentials& credentials) = 0;
};

// With no link and not dead, nothing is known: the host may have run out of descriptors.
struct SupervisorContact {
    LinkPtr link;
    bool is_dead = false;
};

class NodeHost : public Interface {
public:
    virtual ControllerRoute& controller() = 0;
    virtual void configure(const Configure& configure) = 0;
    virtual void on_controller_lost() = 0;
    // Where other hosts reach this node's jobs.
    virtual std::optional<Address> address() const = 0;

    virtual Hardware hardware() = 0;
    // Its news goes to AgentServer::gpus_read().
    virtual GpuSource& gpus() = 0;

    virtual const Spool& spool() const = 0;
    virtual LinkPtr start_supervisor(const Launch& launch, LinkHandlers handlers) = 0;
    virtual SupervisorContact connect_to_supervisor(AttemptId attempt, LinkHandlers handlers) = 0;
    // The attempts whose supervisors have their claims open, whatever the spool says.
    virtual std::set<AttemptId> live_supervisors() const = 0;
    // Has a supervisor end its job, as at a shutdown, without using its socket.
    virtual void terminate_supervisor(AttemptId attempt) = 0;
    // Ends the processes of an attempt whose supervisor has died. Returns whether all have gone.
    virtual bool kill_leftovers(AttemptId attempt, const Traces& traces) = 0;

    // The result goes to AgentServer::checked(), after this has returned.
    virtual void start_check(const NodeCheck& check) = 0;
    // A failure goes to AgentServer::reboot_failed().
    virtual void reboot() = 0;
    // The reply goes to AgentServer::log_read().
    virtual void read_log(const ReadLog& order) = 0;
};

}  // namespace berth::node
