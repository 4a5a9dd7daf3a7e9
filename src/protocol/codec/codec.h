// Model values to and from the Protocol Buffers encoding, for sockets and for the disk.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// codec.cpp lists the types that these exist for.
template <class Message>
std::string encode(const Message& message);

// Leaves out what is zero or empty, so it is not for storing.
template <class Message>
std::string encode_tersely(const Message& message);

// Skips fields that it does not know. Fails with Code::bad_state on anything malformed, and with
// Code::too_large on a Request that would take far more room than any real one.
template <class Message>
Message decode(std::string_view bytes);

// The protocol version of a message's sender. The message must have been decoded without failing.
int version_spoken_in(std::string_view bytes);
// Whether an encoded Reply is a Delay, which a relay can tell without decoding it.
bool is_delay(std::string_view reply);

}  // namespace berth
