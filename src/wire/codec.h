// Model values to and from the Protocol Buffers encoding, for sockets and for the disk.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// codec.cpp lists the types that these exist for.
template <class Message>
std::string encode(const Message& message);

// Skips fields that it does not know. Fails with Code::bad_state on anything malformed.
template <class Message>
Message decode(std::string_view bytes);

}  // namespace berth
