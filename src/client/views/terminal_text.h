// A program's output as the lines that a terminal would be left with, without their colours.
#pragma once

#include <string_view>

#include "base/text.h"

namespace berth::views {

// Follows the codes that progress bars move by: carriage return, backspace, cursor up and down, and
// erase in line. Titles and links are dropped. Other control characters stay in the lines, so these
// are not yet printable.
Strings terminal_lines(std::string_view output);

}  // namespace berth::views
