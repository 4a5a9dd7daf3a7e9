// The X display that $DISPLAY names.
#pragma once

#include <string>

#include "os/fd.h"

namespace berth::steps {

class OwnDisplay {
public:
    // Fails if there is none, or nothing answers there.
    OwnDisplay();

    // Empty if the display does not answer.
    Fd connect() const;
    // The bytes that open a connection with the real cookie, for an X client that spoke this
    // `version`.
    std::string greeting(std::string_view version) const;

private:
    std::string host_;  // empty for a Unix socket
    int number_ = 0;
    std::string cookie_;
};

}  // namespace berth::steps
