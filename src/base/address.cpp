#include "base/address.h"

#include <arpa/inet.h>

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace berth {

Address Address::parse(std::string_view text) {
    Cut parts = cut(text, ':');
    if (text.starts_with('[')) {
        const Cut bracketed = cut(text.substr(1), ']');
        parts = {bracketed.before, trim(bracketed.after, ":"), !bracketed.after.empty()};
    }
    const auto port = parts.found ? to_number(parts.after) : kDefaultPort;
    const auto allowed = [](char c) {
        return is_letter(c) || is_digit(c) || contains(".-_:", {&c, 1});
    };
    if (!port || *port < 1 || *port > 65535 || !std::ranges::all_of(parts.before, allowed)) {
        fail(Code::bad_value, in_quotes(text) + " is not an address",
             "write it like head, head:7464 or [fd00::1]:7464");
    }
    return {std::string(parts.before), static_cast<int>(*port)};
}

std::string Address::text() const {
    return contains(host, ":") ? formatted("[{}]:{}", host, port) : formatted("{}:{}", host, port);
}

Network Network::parse(std::string_view text) {
    const auto [address, length, has_length] = cut(text, '/');
    const bool is_v4 = !berth::contains(address, ":");
    const int width = is_v4 ? 32 : 128;
    const auto bits = has_length ? to_number(length) : width;
    Network network{.bytes = std::string(sizeof(in6_addr), '\0')};
    const std::string mapped = formatted("{}{}", is_v4 ? "::ffff:" : "", address);
    if (!bits || *bits > width || (is_v4 && !berth::contains(address, ".")) ||
        inet_pton(AF_INET6, mapped.c_str(), network.bytes.data()) != 1) {
        fail(Code::bad_value, in_quotes(text) + " is not a network",
             "write it like 10.1.0.0/16 or fd00::/8");
    }
    network.prefix = 128 - width + static_cast<int>(*bits);
    return network;
}

bool Network::contains(const Network& address) const {
    for (int bit = 0; bit < prefix; ++bit) {
        const auto at = static_cast<std::size_t>(bit / 8);
        if (((bytes.at(at) ^ address.bytes.at(at)) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
}

bool is_within(const std::vector<Network>& networks, const std::string& address) {
    const auto covers = [&](const Network& network) {
        return network.contains(Network::parse(address));
    };
    return !address.empty() && (networks.empty() || std::ranges::any_of(networks, covers));
}

}  // namespace berth
