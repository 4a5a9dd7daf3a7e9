// The daemons' event loop: one thread, callbacks, and framed connections. It is Asio, kept
// behind this header because Asio's own are slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/interface.h"
#include "base/time.h"

namespace berth {

class Link : public Interface {
public:
    // Never blocks. A peer that falls far behind is dropped.
    virtual void send(std::string_view message) = 0;
    // No handler is called after this.
    virtual void close() = 0;
};

using LinkPtr = std::shared_ptr<Link>;

struct LinkHandlers {
    // A Failure from here closes the link.
    std::function<void(const LinkPtr& link, std::string_view message)> on_message;
    std::function<void(const LinkPtr& link)> on_close;
};

class Loop : public Interface {
public:
    // Until SIGTERM or SIGINT.
    virtual void run() = 0;
    // Runs `task` after the events that are already waiting.
    virtual void post(std::function<void()> task) = 0;
    virtual void after(Millis delay, std::function<void()> task) = 0;
    virtual void accept(Fd listener, std::function<void(Fd)> on_connection) = 0;
    // The link lives until either side closes it.
    virtual LinkPtr open(Fd socket, LinkHandlers handlers) = 0;
};

std::unique_ptr<Loop> make_loop();

}  // namespace berth
