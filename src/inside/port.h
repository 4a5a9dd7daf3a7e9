// Connects a client to a TCP port of this node.
#pragma once

#include "model/orders.h"
#include "stream/line.h"

namespace berth {

// Returns when the connection has ended.
void serve_port(const Launch& launch, int port, Line client);

}  // namespace berth
