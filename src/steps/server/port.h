// Connects a client to a TCP port of this node.
#pragma once

#include "protocol/messages/orders.h"
#include "steps/io/connection.h"

namespace berth::steps {

// Returns when the connection has ended.
void serve_port(const Launch& launch, int port, Connection client);

}  // namespace berth::steps
