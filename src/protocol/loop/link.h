// A connection that carries whole messages, and never makes its user wait.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/interface.h"
#include "protocol/tls/session.h"

namespace berth {

class Link : public Interface {
public:
    // Never blocks. A peer that falls far behind is dropped.
    virtual void send(std::string_view message) = 0;
    // For a peer that may be sent much at once. Each message is made only when the messages before
    // it have left, and send() may overtake it. Such a link is never dropped to make room for
    // others.
    virtual void send_in_turn(std::function<std::string()> make) = 0;
    // Runs `task` in a later event, once all that has been sent so far has left. It replaces any
    // such task that is still waiting, and is dropped if the link closes.
    virtual void when_sent(std::function<void()> task) = 0;
    // While reading is paused, the peer is held up once the socket is full.
    virtual void pause_reading(bool is_paused) = 0;
    // Whether the peer has closed its end, though messages that it sent before may be unread.
    virtual bool has_peer_gone() = 0;
    // No handler is called after this.
    virtual void close() = 0;
    // Like close(), but what has been sent still leaves, if the peer takes it within a few seconds.
    virtual void close_when_sent() = 0;
    // Ends the link as if the peer had, so on_close is called.
    virtual void hang_up() = 0;
    // Null on a plain link.
    virtual const tls::Session* session() const = 0;
};

using LinkPtr = std::shared_ptr<Link>;

struct LinkHandlers {
    // An exception from here closes the link.
    std::function<void(const LinkPtr& link, std::string_view message)> on_message;
    std::function<void(const LinkPtr& link, const Error& reason)> on_close;
};

// Makes a link out of a connection that has been accepted or begun.
using OpenLink = std::function<LinkPtr(LinkHandlers handlers)>;

}  // namespace berth
