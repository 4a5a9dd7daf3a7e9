// The version of the protocol that berth's programs speak to each other.
//
// Adding a field or a kind of message needs no new version, since readers skip unknown fields and
// refuse unknown kinds. Raise `speaks` when a message comes to mean something else. Raise
// `oldest_peer` only when a release can no longer work with the releases before it.
#pragma once

namespace berth {

// The defaults describe a peer that states no version, as release 0.1.0 does not.
struct ProtocolVersion {
    int speaks = 1;
    int oldest_peer = 1;
};

constexpr ProtocolVersion kOwnProtocol{.speaks = 2, .oldest_peer = 1};

// Fails with Code::unsupported if either side is too old for the other.
void require_compatible(const ProtocolVersion& peer, const ProtocolVersion& own = kOwnProtocol);

}  // namespace berth
