// The little of X11 that forwarding needs: cookies, and the greeting that opens a connection.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::steps::x11 {

constexpr int kFirstPort = 6000;

// The display's cookie in the user's Xauthority file, or nothing. An empty `host` is this host.
std::string find_cookie(const std::string& host, int display);
void write_authority(const std::string& path, int display, std::string_view cookie);

struct Greeting {
    std::string version;  // with the byte order
    std::string cookie;
    std::size_t length = 0;
};

// Empty until `bytes` holds the whole greeting.
std::optional<Greeting> read_greeting(std::string_view bytes);
std::string make_greeting(std::string_view version, std::string_view cookie);

}  // namespace berth::steps::x11
