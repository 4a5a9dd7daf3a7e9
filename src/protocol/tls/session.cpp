#include "protocol/tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "protocol/tls/openssl.h"

namespace berth::tls {
namespace {

bool is_pinned(const X509* certificate, const std::string& pin) {
    try {
        return fingerprint_of_key(identity_of(certificate).public_key) == pin;
    } catch (const Failure&) {
        return false;
    }
}

// The controller sends the authority's certificate with its own. Only a certificate that has the
// pinned key is trusted as the authority's.
int verify_controller(X509_STORE_CTX* given, void* pin) {
    const std::unique_ptr<X509_STORE, Freer<X509_STORE_free>> trusted(X509_STORE_new());
    const std::unique_ptr<X509_STORE_CTX, Freer<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
    STACK_OF(X509)* chain = X509_STORE_CTX_get0_untrusted(given);
    for (int i = 0; i < sk_X509_num(chain); ++i) {
        X509* certificate = sk_X509_value(chain, i);
        if (is_pinned(certificate, *static_cast<const std::string*>(pin))) {
            X509_STORE_add_cert(trusted.get(), certificate);
        }
    }

    X509_STORE_set_flags(trusted.get(), X509_V_FLAG_NO_CHECK_TIME);
    X509_STORE_set_purpose(trusted.get(), X509_PURPOSE_SSL_SERVER);
    X509* leaf = X509_STORE_CTX_get0_cert(given);
    const bool good = X509_STORE_CTX_init(check.get(), trusted.get(), leaf, nullptr) == 1 &&
                      X509_verify_cert(check.get()) == 1;
    if (!good) X509_STORE_CTX_set_error(given, X509_V_ERR_CERT_UNTRUSTED);
    return good ? 1 : 0;
}

}  // namespace

void Session::Close::operator()(ssl_st* ssl) const { SSL_free(ssl); }

struct SharedKeys {
    static unsigned look_up(SSL* ssl, const char* name, unsigned char* key, unsigned room) {
        auto* session = static_cast<Session*>(SSL_get_app_data(ssl));
        session->key_name_ = std::string(name);
        const std::string secret = session->find_secret_(session->key_name_);
        if (secret.size() > room) return 0;
        std::ranges::copy(secret, key);
        return static_cast<unsigned>(secret.size());
    }

    static unsigned offer(SSL* ssl, const char* /*hint*/, char* name, unsigned name_room,
                          unsigned char* key, unsigned room) {
        const std::string& own = static_cast<Session*>(SSL_get_app_data(ssl))->key_name_;
        if (own.size() >= name_room) return 0;
        *std::ranges::copy(own, name).out = '\0';
        return look_up(ssl, name, key, room);
    }
};

Session::Session(ssl_ctx_st* context) : ssl_(SSL_new(context)) {
    require(ssl_ != nullptr, "start a secure connection");
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_app_data(ssl_.get(), this);
}

void Session::begin(bool is_client) {
    if (is_client) {
        SSL_set_connect_state(ssl_.get());
    } else {
        SSL_set_accept_state(ssl_.get());
    }
    make_progress();
}

void Session::make_progress() {
    ERR_clear_error();
    if (!established()) {
        const int result = SSL_do_handshake(ssl_.get());
        if (result != 1 && SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ) return;
        if (pin_ && SSL_get_verify_result(ssl_.get()) != X509_V_OK) {
            fail(Code::denied, "what answers there is not this cluster's controller",
                 "check the address, and that the token is whole and from this cluster");
        }
        require(result == 1, "agree on a secure connection");
    }

    if (held_back_.empty()) return;
    std::size_t written = 0;
    require(SSL_write_ex(ssl_.get(), held_back_.data(), held_back_.size(), &written) == 1,
            "encrypt");
    held_back_ = {};
}

std::string Session::decrypt(std::string_view bytes) {
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
    make_progress();

    std::string plain;
    std::array<char, 16384> buffer{};
    while (established()) {
        const int size = SSL_read(ssl_.get(), buffer.data(), buffer.size());
        if (size <= 0) {
            require(SSL_get_error(ssl_.get(), size) == SSL_ERROR_WANT_READ, "decrypt");
            break;
        }
        plain.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return plain;
}

void Session::encrypt(std::string_view plain) {
    held_back_ += plain;
    if (established()) make_progress();
}

std::string Session::take_output() { return drain(SSL_get_wbio(ssl_.get())); }

bool Session::established() const { return SSL_is_init_finished(ssl_.get()) == 1; }

std::optional<Identity> Session::peer() const {
    const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
    if (certificate == nullptr || SSL_get_verify_result(ssl_.get()) != X509_V_OK)
        return std::nullopt;
    return identity_of(certificate);
}

Context::Context(const std::string& key, const std::string& certificate)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
    SSL_CTX* context = context_.get();
    require(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1,
            "set up TLS");
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    if (certificate.empty()) return;
    require(SSL_CTX_use_certificate(context, read_certificate(certificate).get()) == 1 &&
                SSL_CTX_use_PrivateKey(context, read_key(key).get()) == 1,
            "use this host's certificate");
}

// The controller's own key lives only in memory, and is new at each start.
Context Context::for_controller(const Authority& authority) {
    const std::string key = make_key();
    Identity identity = identity_in(authority.certificate());
    identity.name = "controller";
    identity.public_key = public_half(key);
    Context made(key, authority.issue(identity, Use::controller));

    const Certificate root = read_certificate(authority.certificate());
    X509_STORE* trusted = SSL_CTX_get_cert_store(made.context_.get());
    X509_STORE_set_flags(trusted, X509_V_FLAG_NO_CHECK_TIME);
    require(X509_STORE_add_cert(trusted, root.get()) == 1 &&
                SSL_CTX_add1_chain_cert(made.context_.get(), root.get()) == 1,
            "set up TLS");
    return made;
}

Context Context::for_node(const std::string& pin, const std::string& key,
                          const std::string& certificate) {
    Context made(key, certificate);
    const auto kept = std::make_shared<std::string>(pin);
    SSL_CTX_set_cert_verify_callback(made.context_.get(), verify_controller, kept.get());
    made.pin_ = kept;
    return made;
}

// This context has no certificate and trusts none, so no handshake can succeed without the key.
Context Context::for_shared_keys() {
    Context made({}, {});
    SSL_CTX* context = made.context_.get();
    require(SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") == 1, "set up TLS");
    SSL_CTX_set_psk_client_callback(context, SharedKeys::offer);
    SSL_CTX_set_psk_server_callback(context, SharedKeys::look_up);
    return made;
}

std::unique_ptr<Session> Context::start() const {
    std::unique_ptr<Session> session(new Session(context_.get()));
    session->pin_ = pin_;
    session->begin(pin_ != nullptr);
    return session;
}

std::unique_ptr<Session> Context::start_with_key(std::string name, std::string secret) const {
    std::unique_ptr<Session> session(new Session(context_.get()));
    session->key_name_ = std::move(name);
    session->find_secret_ = [secret = std::move(secret)](std::string_view) { return secret; };
    session->begin(true);
    return session;
}

std::unique_ptr<Session> Context::accept_key(FindSecret find_secret) const {
    std::unique_ptr<Session> session(new Session(context_.get()));
    session->find_secret_ = std::move(find_secret);
    SSL_set_verify(session->ssl_.get(), SSL_VERIFY_NONE, nullptr);  // asks for no certificate
    session->begin(false);
    return session;
}

}  // namespace berth::tls
