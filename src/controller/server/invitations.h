// Tokens that let a host join. A token is the pin of the cluster's authority, a dot, and a secret.
// Only the secret's digest is stored.
#pragma once

#include <string>

#include "base/time.h"
#include "config/layout/layout.h"
#include "model/node.h"

namespace berth::controller {

struct Invitation {
    Role role = Role::compute;
    std::string replaces;  // the node whose place the host takes; empty for a new one
};

class Invitations {
public:
    explicit Invitations(const Home& home) : folder_(home.tls_folder() + "/invitations") {}

    // Returns the secret.
    std::string make(const Invitation& invitation, Seconds lifetime) const;
    // What the secret grants. Fails if it is unknown or too old.
    Invitation check(const std::string& secret) const;
    // A login node speaks for every user, so its token works only once. So does a replacement's.
    void note_use(const std::string& secret) const;
    void withdraw_all() const;

private:
    std::string file_for(const std::string& secret) const;

    std::string folder_;
};

}  // namespace berth::controller
