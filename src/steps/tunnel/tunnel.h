// Carries one connection to a job's step socket between two hosts, encrypted. Both ends use this
// class, and ends.cpp says how they meet. Each direction has one buffer, and reads nothing more
// until that is written, so a slow reader slows the sender.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "os/clock.h"
#include "os/fd.h"
#include "protocol/tls/session.h"
#include "steps/io/poller.h"

namespace berth::steps {

// How long a dead link may go unnoticed. A step rides out an outage of the network, while a person
// at a terminal would rather know.
Seconds link_timeout(bool interactive);

class Tunnel {
public:
    Tunnel(Fd network, std::unique_ptr<tls::Session> session);

    // Nothing is read from `local` until the other end has proved that it has the ticket.
    void connect(Fd local);
    void watch(Poller& poller);

    const Fd& local() const { return local_; }
    const tls::Session& session() const { return *session_; }
    // Why the TLS handshake failed.
    const std::optional<Error>& failure() const { return failure_; }
    bool done() const { return failure_ || (sent_all_ && received_all_ && for_local_.empty()); }

private:
    void read_network();
    void write_network();
    void read_local();
    void write_local();
    void end_receiving(Code code, std::string reason);

    Fd network_;
    Fd local_;
    std::unique_ptr<tls::Session> session_;
    Deadline handshake_deadline_{Seconds{10}};
    std::string for_network_;
    std::string for_local_;
    bool sent_all_ = false;
    bool received_all_ = false;
    std::optional<Error> failure_;
};

}  // namespace berth::steps
