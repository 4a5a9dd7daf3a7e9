// Tokens that let a host join. A token is the pin of the cluster's authority, a dot, and a secret.
// Only the secret's digest is stored.
#pragma once

#include <string>

#include "base/time.h"
#include "config/layout/layout.h"
#include "model/node.h"

namespace berth::controller {

class Invitations {
public:
    explicit Invitations(const Home& home) : folder_(home.tls_folder() + "/invitations") {}

    // Returns the secret.
    std::string make(Role role, Seconds lifetime) const;
    // The role that the secret grants. Fails if it is unknown or too old.
    Role check(const std::string& secret) const;
    // A login node speaks for every user, so its token works only once.
    void note_use(const std::string& secret) const;
    void withdraw_all() const;

private:
    std::string file_for(const std::string& secret) const;

    std::string folder_;
};

}  // namespace berth::controller
