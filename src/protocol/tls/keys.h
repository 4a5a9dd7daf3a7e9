// Keys and certificates, as PEM text. Every key is Ed25519.
#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace berth::tls {

std::string make_key();
std::string public_half(std::string_view key);
// SHA-256, in hexadecimal.
std::string fingerprint_of_key(std::string_view public_key);
std::string digest(std::string_view text);

// What a certificate says.
struct Identity {
    std::string name;
    std::string public_key;
    Instant issued;
    Instant expires;
};

Identity identity_in(std::string_view certificate);

// A certificate is good for one end of a connection only, so no node can pose as the controller.
enum class Use : std::uint8_t { authority, controller, node };

// The cluster's own certificate authority. Its key is all that needs keeping.
class Authority {
public:
    explicit Authority(std::string key);

    const std::string& certificate() const { return certificate_; }
    // What a joining host checks the controller against.
    std::string pin() const { return fingerprint_of_key(public_half(key_)); }
    std::string issue(const Identity& identity, Use use) const;
    // A secret that is always the same for one `subject`, and cannot be worked out without the key.
    std::string secret_for(std::string_view subject) const;

private:
    std::string key_;
    std::string certificate_;
};

}  // namespace berth::tls
