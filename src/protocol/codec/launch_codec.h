// Encodes the launches of a job that has many nodes. They differ in only two fields, so the rest is
// encoded once.
#pragma once

#include <string>
#include <string_view>

#include "protocol/messages/orders.h"

namespace berth {

// An encoded Order that decodes to `common`, with this part and this target. `common` is an encoded
// Launch whose own target is blank.
std::string encode_launch_order(std::string_view common, std::size_t part, const Target& target);

}  // namespace berth
