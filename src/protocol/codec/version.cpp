#include "protocol/codec/version.h"

#include "base/error.h"
#include "base/format.h"

namespace berth {

void require_compatible(const ProtocolVersion& peer, const ProtocolVersion& own) {
    if (own.speaks < peer.oldest_peer) {
        fail(Code::unsupported,
             formatted("a program that speaks version {} of berth's protocol met one that needs "
                       "version {} or later",
                       own.speaks, peer.oldest_peer),
             "install the same release of berth on every host, and restart its daemons");
    }
    if (peer.speaks < own.oldest_peer) require_compatible(own, peer);
}

}  // namespace berth
