// The daemons' event loop: one thread, callbacks, and framed connections. It is Asio, kept
// behind this header because Asio's own are slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/interface.h"
#include "base/time.h"
#include "os/fd.h"
#include "protocol/loop/link.h"
#include "protocol/loop/task_loop.h"
#include "protocol/tls/session.h"

namespace berth {

class Loop : public TaskLoop {
public:
    // Until SIGTERM, SIGINT or stop().
    virtual void run() = 0;
    virtual void stop() = 0;
    virtual void accept(Fd listener, std::function<void(Fd)> on_connection) = 0;
    // The link lives until either side closes it. With a session, it is encrypted.
    virtual LinkPtr open(Fd socket, LinkHandlers handlers,
                         std::unique_ptr<tls::Session> session) = 0;
};

std::unique_ptr<Loop> make_loop();

}  // namespace berth
