#include "protocol/tls/keys.h"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/error.h"
#include "base/format.h"
#include "os/clock.h"
#include "protocol/tls/openssl.h"

namespace berth::tls {
namespace {

using Bio = std::unique_ptr<BIO, Freer<BIO_free>>;

constexpr std::string_view kAuthorityName = "berth cluster";
constexpr std::chrono::hours kCentury{24 * 365 * 100};

Bio reading(std::string_view text) {
    return Bio(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

template <class Write>
std::string written_by(const Write& write) {
    const Bio memory(BIO_new(BIO_s_mem()));
    require(write(memory.get()) == 1, "write a key or certificate");
    return drain(memory.get());
}

// An encrypted key would otherwise make OpenSSL ask for its password.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

Key read_public_key(std::string_view text) {
    Key key(PEM_read_bio_PUBKEY(reading(text).get(), nullptr, no_password, nullptr));
    require(key && EVP_PKEY_id(key.get()) == EVP_PKEY_ED25519, "read a public key");
    return key;
}

std::string public_text(EVP_PKEY* key) {
    return written_by([&](BIO* out) { return PEM_write_bio_PUBKEY(out, key); });
}

void set_name(X509_NAME* target, std::string_view name) {
    require(X509_NAME_add_entry_by_NID(target, NID_commonName, MBSTRING_UTF8,
                                       reinterpret_cast<const unsigned char*>(name.data()),
                                       static_cast<int>(name.size()), -1, 0) == 1,
            "name a certificate");
}

void add_extension(X509* certificate, int kind, const char* value) {
    const std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>> extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, kind, value));
    require(extension && X509_add_ext(certificate, extension.get(), -1) == 1, "make a certificate");
}

Instant instant_of(const ASN1_TIME* time) {
    std::tm calendar{};
    require(ASN1_TIME_to_tm(time, &calendar) == 1, "read a certificate's dates");
    return Instant(Seconds{timegm(&calendar)});
}

std::string in_hexadecimal(const std::array<unsigned char, 32>& bytes) {
    std::string hex;
    for (const unsigned char byte : bytes) hex += formatted("{:02x}", byte);
    return hex;
}

std::time_t seconds_of(Instant at) {
    return std::chrono::floor<Seconds>(at).time_since_epoch().count();
}

}  // namespace

void require(bool succeeded, std::string_view action) {
    if (succeeded) return;
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    fail(Code::denied,
         formatted("cannot {}: {}", action, reason == nullptr ? "it is malformed" : reason));
}

std::string drain(BIO* memory) {
    std::string bytes(BIO_ctrl_pending(memory), '\0');
    if (!bytes.empty()) BIO_read(memory, bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
}

Key read_key(std::string_view text) {
    Key key(PEM_read_bio_PrivateKey(reading(text).get(), nullptr, no_password, nullptr));
    require(key != nullptr, "read a private key");
    return key;
}

Certificate read_certificate(std::string_view text) {
    Certificate certificate(PEM_read_bio_X509(reading(text).get(), nullptr, no_password, nullptr));
    require(certificate != nullptr, "read a certificate");
    return certificate;
}

Identity identity_of(const X509* certificate) {
    std::array<char, 256> name{};
    X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(),
                              name.size());
    require(X509_get0_pubkey(certificate) != nullptr, "read a certificate's key");
    return {name.data(), public_text(X509_get0_pubkey(certificate)),
            instant_of(X509_get0_notBefore(certificate)),
            instant_of(X509_get0_notAfter(certificate))};
}

Identity identity_in(std::string_view certificate) {
    return identity_of(read_certificate(certificate).get());
}

std::string make_key() {
    std::array<unsigned char, 32> seed{};
    require(RAND_priv_bytes(seed.data(), seed.size()) == 1, "make a key");
    const Key key(
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, seed.data(), seed.size()));
    return written_by([&](BIO* out) {
        return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
}

std::string public_half(std::string_view key) { return public_text(read_key(key).get()); }

std::string fingerprint_of_key(std::string_view public_key) {
    return digest(public_text(read_public_key(public_key).get()));
}

std::string digest(std::string_view text) {
    std::array<unsigned char, 32> bytes{};
    require(EVP_Digest(text.data(), text.size(), bytes.data(), nullptr, EVP_sha256(), nullptr) == 1,
            "compute a digest");
    return in_hexadecimal(bytes);
}

std::string Authority::secret_for(std::string_view subject) const {
    std::array<unsigned char, 32> bytes{};
    require(HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
                 reinterpret_cast<const unsigned char*>(subject.data()), subject.size(),
                 bytes.data(), nullptr) != nullptr,
            "compute a secret");
    return in_hexadecimal(bytes);
}

Authority::Authority(std::string key) : key_(std::move(key)) {
    certificate_ = issue({std::string(kAuthorityName), public_half(key_), now(), now() + kCentury},
                         Use::authority);
}

std::string Authority::issue(const Identity& identity, Use use) const {
    const Certificate owner(X509_new());
    X509* certificate = owner.get();
    std::uint64_t serial = 0;
    require(certificate != nullptr &&
                RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1,
            "make a certificate");

    X509_set_version(certificate, 2);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial);
    ASN1_TIME_set(X509_getm_notBefore(certificate), seconds_of(identity.issued));
    ASN1_TIME_set(X509_getm_notAfter(certificate), seconds_of(identity.expires));
    set_name(X509_get_subject_name(certificate), identity.name);
    set_name(X509_get_issuer_name(certificate), kAuthorityName);
    X509_set_pubkey(certificate, read_public_key(identity.public_key).get());

    if (use == Use::authority) {
        add_extension(certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    } else {
        add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE");
        add_extension(certificate, NID_ext_key_usage,
                      use == Use::node ? "clientAuth" : "serverAuth");
    }

    require(X509_sign(certificate, read_key(key_).get(), nullptr) > 0, "sign a certificate");
    return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

}  // namespace berth::tls
