// The secrets of a cluster that spans hosts: its certificate authority and its invitations.
#pragma once

#include <string>

#include "base/address.h"
#include "controller/server/invitations.h"
#include "protocol/messages/orders.h"
#include "protocol/tls/keys.h"

namespace berth::controller {

class ClusterAuthority {
public:
    // `listen` is where the controller takes other hosts' connections.
    ClusterAuthority(const Home& home, Address listen);

    const Address& listen() const { return listen_; }
    const tls::Authority& keys() const { return keys_; }
    const Invitations& invitations() const { return invitations_; }

    // "ADDRESS TOKEN". With several controllers, their addresses are joined by commas.
    std::string invite(const Invitation& invitation, Seconds lifetime,
                       std::vector<Address> controllers) const;
    std::string certify(const std::string& node, const std::string& public_key, Instant now,
                        Seconds lifetime) const;
    // What lets a client on another host into this attempt of the job.
    std::string ticket_secret(const JobView& view) const;
    // So that a node cannot make up a job, and have it adopted.
    std::string signature_for(const LaunchRecord& record) const;
    bool has_signed(const LaunchRecord& record) const;

private:
    Address listen_;
    tls::Authority keys_;
    Invitations invitations_;
};

bool is_every_interface(const std::string& host);
// Where other hosts reach a controller that listens there.
Address advertised_address(Address listen);

}  // namespace berth::controller
