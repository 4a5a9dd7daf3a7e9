#include "base/error.h"

#include <cerrno>
#include <system_error>

#include "base/format.h"
#include "base/text.h"

namespace berth {

Failure::Failure(Error error) : error_(std::make_shared<Error>(std::move(error))) {}

void fail(Error error) { throw Failure(std::move(error)); }

void fail(Code code, std::string message, std::string fix) {
    fail({.code = code, .message = std::move(message), .fix = std::move(fix)});
}

void fail_errno(std::string_view action, std::string_view object) {
    const int number = errno;
    const std::string message =
        formatted("cannot {}{}: {}", action, object.empty() ? "" : " " + in_quotes(object),
                  errno_text(number));
    if (number == ENOSPC || number == EDQUOT || number == EFBIG) {
        fail(Code::disk_full, message, "free some space on that disk, then try again");
    }
    fail(Code::system, message);
}

std::string errno_text(int number) { return std::generic_category().message(number); }

Error error_of(const std::exception& exception) {
    if (const auto* failure = dynamic_cast<const Failure*>(&exception)) return failure->error();
    return {.code = Code::internal, .message = exception.what()};
}

void locate(Error& error, std::string_view file, std::string_view text) {
    if (error.place.line <= 0) return;
    error.file = file;
    const auto lines = split(text, "\n");
    const auto index = static_cast<std::size_t>(error.place.line - 1);
    if (index < lines.size()) error.source = lines[index];
}

}  // namespace berth
