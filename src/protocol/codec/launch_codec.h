// Encodes the launches of a job that has many nodes. They differ in only three fields, so the rest
// is encoded once.
#pragma once

#include <string>
#include <string_view>

#include "protocol/messages/orders.h"

namespace berth {

// An encoded Order that decodes to `common`, with the `part`, `target` and `own_allocation` of
// `own`. `common` is an encoded Launch in which the last two are blank.
std::string encode_launch_order(std::string_view common, const Launch& own);

}  // namespace berth
