// The HTTP side of `berth web`. It holds no rights: each request's token is passed to the
// controller.
#pragma once

#include <string>

namespace berth::web {

struct WebSettings {
    std::string listen;
    std::string user;  // for root to become
    bool prints_link = true;
    bool link_may_operate = false;
};

// Until it is killed.
void serve_web(const WebSettings& settings);

}  // namespace berth::web
