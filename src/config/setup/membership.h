// A host's place in a cluster that spans several: it has the controller, or it has joined one.
#pragma once

#include <optional>
#include <string>

#include "base/address.h"
#include "config/layout/layout.h"
#include "os/fd.h"

namespace berth {

struct Membership {
    std::optional<Address> listen;      // on the controller's host
    std::optional<Address> controller;  // on the other hosts, which also have `pin` and `node`
    std::string pin;
    std::string node;

    // Empty for a cluster of one machine.
    static Membership stored_in(const Home& home);
    void store_in(const Home& home) const;
    std::string text() const;
};

inline std::string authority_key_file(const Home& home) {
    return home.tls_folder() + "/authority.key";
}
inline std::string node_key_file(const Home& home) { return home.tls_folder() + "/node.key"; }
inline std::string node_certificate_file(const Home& home) {
    return home.tls_folder() + "/node.crt";
}

// Makes the state folder, which for root every user must be able to pass through.
void prepare_home(const Home& home);
void require_own_cluster(const Home& home);
// Listens for commands: anyone's if this is root, and otherwise only the owner's.
Fd listen_for_commands(const Home& home);

}  // namespace berth
