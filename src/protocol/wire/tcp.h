// TCP sockets. None of them blocks.
#pragma once

#include <string>

#include "base/address.h"
#include "base/time.h"
#include "os/fd.h"

namespace berth {

constexpr const char* kLoopback = "127.0.0.1";

// Port 0 lets the system choose.
Fd listen_on(const Address& address);
// Like listen_on(), but a failure gives an empty Fd and leaves errno set.
Fd try_listen_on(const Address& address);
// Whether a server could listen there on any interface, even without SO_REUSEADDR.
bool is_port_free(int port);
// Waits a few seconds for each of the name's addresses. Empty, with errno set, if none answers.
Fd try_connect(const Address& address);
// The connection completes or fails later. `turn` picks among the name's addresses.
Fd start_connecting(const Address& address, unsigned turn);
// Sends small messages at once, and gives up on a peer that has been gone for about `timeout`.
void tune_connection(const Fd& socket, Seconds timeout = Seconds{150});

// Hosts are numbers here, and empty if the peer has gone already.
Address peer_address(const Fd& socket);
Address own_address(const Fd& socket);
std::string numeric_address(const std::string& host);

}  // namespace berth
