// A bearer token, as the controller remembers it.
#pragma once

#include <string>

#include "base/time.h"
#include "base/user.h"

namespace berth {

struct Token {
    std::string id;
    std::string digest;  // of the secret, which is never stored
    User owner;
    std::string host;  // where the token was asked for; empty on the controller's own host
    std::string label;
    Instant issued;
    Instant expires;
    bool may_submit = false;
    bool may_operate = false;  // for as long as its owner is an operator
    // To requeue and rerun. Every new token may, but those of berth 0.1 were handed out on the
    // promise that they start no job.
    bool may_run_again = false;

    // "may submit and operate"; empty for a plain token.
    std::string extra_rights() const {
        if (may_submit) return may_operate ? "may submit and operate" : "may submit";
        return may_operate ? "may operate" : "";
    }
};

}  // namespace berth
