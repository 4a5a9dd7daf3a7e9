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
};

}  // namespace berth
