// Text in a header of a mail.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// Encodes by RFC 2047 a text that is not ASCII or that looks encoded already. The text must have no
// control characters.
std::string mail_header_text(std::string_view text);

}  // namespace berth
