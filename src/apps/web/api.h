// Answers every request: the page's files, /metrics, and the routes under /api/v1/.
#pragma once

#include <cstdint>
#include <optional>

#include "apps/web/http.h"
#include "config/layout/layout.h"

namespace berth::web {

enum class Body : std::uint8_t { plain, too_large, encoded };

// Called from many threads.
class Api {
public:
    void use(Home home) { home_ = std::move(home); }
    WebResponse answer(const WebRequest& request) const;
    // Why the request is refused, as far as that is known before its body is read.
    std::optional<WebResponse> refusal_of(const WebRequest& request, Body body) const;

private:
    WebResponse answer_for_owner(const WebRequest& request) const;

    Home home_{"."};
};

}  // namespace berth::web
