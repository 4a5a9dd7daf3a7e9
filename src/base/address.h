// Hosts, ports and networks, as text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth {

constexpr int kDefaultPort = 7464;

struct Address {
    std::string host;  // empty for every interface
    int port = kDefaultPort;

    // "head", "head:7464", ":7464", "10.0.0.1" or "[fd00::1]:7464".
    static Address parse(std::string_view text);
    std::string text() const;

    friend bool operator==(const Address&, const Address&) = default;
};

struct Network {
    std::string bytes;  // sixteen; IPv4 is mapped into IPv6
    int prefix = 128;

    // "10.1.0.0/16", "fd00::/8", or one address.
    static Network parse(std::string_view text);
    bool contains(const Network& address) const;
};

// Whether a host with this numeric address is in one of the networks. True if there are no
// networks.
bool is_within(const std::vector<Network>& networks, const std::string& address);

}  // namespace berth
