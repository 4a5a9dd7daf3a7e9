#include "apps/web/http.h"

#include "base/format.h"
#include "base/suggest.h"
#include "base/units.h"
#include "client/views/json.h"

namespace berth::web {

std::int64_t WebRequest::number(std::string_view name, std::int64_t usual, std::int64_t least,
                                std::int64_t most) const {
    try {
        return query.contains(name) ? parse_number(text(name), least, most) : usual;
    } catch (const Failure& failure) {
        failure.error().message = formatted("{}: {}", name, failure.what());
        throw;
    }
}

bool WebRequest::flag(std::string_view name) const {
    const std::string value = text(name);
    if (!value.empty())
        require_one_of(value, {"true", "false", "1", "0"}, formatted("a value of {}", name));
    return value == "true" || value == "1";
}

WebResponse refusal(int status, std::string message, std::string fix) {
    return {status, json::error({.message = std::move(message), .fix = std::move(fix)})};
}

WebResponse refusal(const Error& error) {
    switch (error.code) {
    case Code::bad_token: return {401, json::error(error)};
    case Code::denied: return {403, json::error(error)};
    case Code::no_such_job: return {404, json::error(error)};
    case Code::wrong_state:
    case Code::job_finished: return {409, json::error(error)};
    case Code::too_often: return {429, json::error(error)};
    case Code::unreachable:
        return {503, json::error({.code = error.code,
                                  .message = "the controller does not answer",
                                  .fix = "running jobs go on; try again in a moment"})};
    case Code::internal:
    case Code::system:
    case Code::disk_full: return {500, json::error(error)};
    default: return {400, json::error(error)};
    }
}

}  // namespace berth::web
