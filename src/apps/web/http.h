// A request and its answer, apart from the HTTP library.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "base/error.h"

namespace berth::web {

// The server has threads for so many, beside those for all other requests.
constexpr int kMostLiveStreams = 400;

struct WebRequest {
    std::string method;
    std::string path;
    Environment query;
    std::string token;
    std::string body;
    std::string idempotency_key;
    bool is_from_elsewhere = false;  // a browser sent it for another origin's page

    // These read one parameter of the query, and fail with its name if its value is wrong.
    std::int64_t number(std::string_view name, std::int64_t usual, std::int64_t least,
                        std::int64_t most) const;
    bool flag(std::string_view name) const;
    std::string text(std::string_view name) const { return variable(query, name); }
};

// Sends part of a body. Returns false once the client has gone.
using WriteBody = std::function<bool(std::string_view bytes)>;

struct WebResponse {
    int status = 200;
    std::string body;
    std::string type = "application/json; charset=utf-8";
    // In place of `body`, for one that is long or never ends. It runs after the headers have left.
    // If it throws, the connection is cut, so that the client can tell that the body is incomplete.
    std::function<void(const WriteBody& write)> stream;
    std::string file_name;  // makes a browser save the body
};

WebResponse refusal(int status, std::string message, std::string fix = {});
// With the status that the error's code stands for.
WebResponse refusal(const Error& error);

}  // namespace berth::web
