// TCP sockets between hosts. Nothing here waits for the other end.
#pragma once

#include <string>

#include "base/address.h"
#include "base/fd.h"

namespace berth {

Fd listen_on(const Address& address);
// The connection completes or fails later. `turn` picks among the name's addresses.
Fd start_connecting(const Address& address, unsigned turn);
// Sends small messages at once, and notices a peer that has vanished.
void tune_connection(const Fd& socket);
// As a number; empty if the peer has gone already.
std::string peer_address(const Fd& socket);

}  // namespace berth
