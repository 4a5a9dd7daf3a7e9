#include "steps/client/own_display.h"

#include "base/format.h"
#include "base/units.h"
#include "os/environment.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"
#include "steps/io/x11.h"

namespace berth::steps {

OwnDisplay::OwnDisplay() {
    constexpr std::int64_t kHighestDisplay = 65535 - x11::kFirstPort;
    const std::string name = own_variable("DISPLAY");
    const std::size_t colon = name.rfind(':');
    const auto number = to_number(cut(std::string_view(name).substr(colon + 1), '.').before);
    const std::string fix = "log in with 'ssh -X', or leave out X11 forwarding";

    if (name.empty())
        fail(Code::unsupported, "there is no display to forward: DISPLAY is not set", fix);
    if (colon == std::string::npos || !number || *number > kHighestDisplay)
        fail(Code::unsupported, formatted("DISPLAY is {}, which names no display", in_quotes(name)),
             fix);

    host_ = name.substr(0, colon);
    if (host_ == "unix" || host_.ends_with("/unix")) host_.clear();
    number_ = static_cast<int>(*number);
    if (!connect())
        fail(Code::unsupported, "nothing answers at the display " + in_quotes(name), fix);
    cookie_ = x11::find_cookie(host_, number_);
}

Fd OwnDisplay::connect() const {
    return host_.empty() ? connect_to(formatted("/tmp/.X11-unix/X{}", number_))
                         : try_connect({host_, x11::kFirstPort + number_});
}

std::string OwnDisplay::greeting(std::string_view version) const {
    return x11::make_greeting(version, cookie_);
}

}  // namespace berth::steps
