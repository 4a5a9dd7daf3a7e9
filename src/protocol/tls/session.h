// TLS 1.3 as a filter over bytes, with no socket of its own.
//
// The handshake looks at no dates, since hosts' clocks may differ. The controller holds a node's
// certificate against its own clock afterwards.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/tls/keys.h"

struct ssl_st;
struct ssl_ctx_st;

namespace berth::tls {

// From a key's name to its secret; empty if there is no such key.
using FindSecret = std::function<std::string(std::string_view name)>;

class Session {
public:
    // Takes bytes from the wire and returns their plain text. Fails if they are not valid TLS.
    std::string decrypt(std::string_view bytes);
    // The text is held back until the other end has proved who it is.
    void encrypt(std::string_view plain);
    // What is ready for the wire.
    std::string take_output();

    bool established() const;
    // Empty for a host that has yet to join.
    std::optional<Identity> peer() const;
    // The name of the shared key, if the session uses one.
    const std::string& key_name() const { return key_name_; }

private:
    friend class Context;
    friend struct SharedKeys;
    explicit Session(ssl_ctx_st* context);
    void begin(bool is_client);
    void make_progress();

    struct Close {
        void operator()(ssl_st* ssl) const;
    };

    std::shared_ptr<const std::string> pin_;  // which the context points at
    std::unique_ptr<ssl_st, Close> ssl_;
    std::string held_back_;
    std::string key_name_;
    FindSecret find_secret_;
};

class Context {
public:
    static Context for_controller(const Authority& authority);
    // Trusts only the authority whose key has the fingerprint `pin`.
    // With no certificate, all that it can do is apply to join.
    static Context for_node(const std::string& pin, const std::string& key,
                            const std::string& certificate);

    // With no certificates: each end proves that it knows a secret.
    static Context for_shared_keys();

    std::unique_ptr<Session> start() const;
    std::unique_ptr<Session> start_with_key(std::string name, std::string secret) const;
    std::unique_ptr<Session> accept_key(FindSecret find_secret) const;

private:
    Context(const std::string& key, const std::string& certificate);

    std::shared_ptr<ssl_ctx_st> context_;
    std::shared_ptr<const std::string> pin_;  // null on the controller
};

}  // namespace berth::tls
