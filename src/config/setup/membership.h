// A host's place in a cluster that spans several:
//
//   the only controller's host   has `listen`
//   a host that has joined       has `controller`, `pin` and `node`
//   one of several controllers   has joined like any other host, and also has `listen` and `shared`
//
// The shared folder is a Home too. Its Membership has `listen` and `localhost`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "config/layout/layout.h"
#include "os/fd.h"

namespace berth {

struct Membership {
    std::optional<Address> listen;
    std::optional<Address> controller;  // the address that this host joined by
    std::string pin;
    std::string node;
    std::string shared;     // the folder that holds the state
    std::string localhost;  // the host that the site file means by that name, whichever host leads

    bool runs_controller() const { return !controller || !shared.empty(); }

    // Empty for a cluster of one machine.
    static Membership stored_in(const Home& home);
    void store_in(const Home& home) const;
    std::string text() const;
};

// What an agent has learnt of a cluster whose state is on shared storage. Empty for any other.
struct KnownControllers {
    std::int64_t epoch = 0;  // the highest that it has seen
    std::vector<Address> addresses;

    static KnownControllers stored_in(const Home& home);
    void store_in(const Home& home) const;

    friend bool operator==(const KnownControllers&, const KnownControllers&) = default;
};

// The Home that has the site, the store and the authority's key: the shared folder, if there is
// one.
Home state_home_of(const Home& home);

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
