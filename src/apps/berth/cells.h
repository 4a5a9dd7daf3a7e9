// Text as a terminal lays it out, where a character takes none, one or two cells.
#pragma once

#include <string_view>

namespace berth {

std::size_t cells_of(std::string_view text);
// The longest start of `text` that fits.
std::string_view first_cells(std::string_view text, std::size_t cells);

}  // namespace berth
