// Owners of OpenSSL's objects, and conversions to and from PEM. Private to this folder.
#pragma once

#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>

#include "protocol/tls/keys.h"

namespace berth::tls {

template <auto kFree>
struct Freer {
    template <class Object>
    void operator()(Object* object) const {
        kFree(object);
    }
};

using Key = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, Freer<X509_free>>;

// Fails with OpenSSL's own reason: "cannot ACTION: REASON".
void require(bool succeeded, std::string_view action);

Key read_key(std::string_view text);
Certificate read_certificate(std::string_view text);
Identity identity_of(const X509* certificate);
// Takes all that a memory BIO holds.
std::string drain(BIO* memory);

}  // namespace berth::tls
