// Errors as people read them, laid out like a compiler's.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace berth {

enum class Colour : std::uint8_t { plain, bold, dim, red, green, yellow, cyan };

// Colours text when it is bound for a terminal, and leaves it alone otherwise.
class Palette {
public:
    Palette() = default;
    // Honours NO_COLOR and TERM=dumb.
    static Palette for_stream(int fd);

    std::string paint(Colour colour, std::string_view text) const;

private:
    bool enabled_ = false;
};

// "FILE:LINE: error: MESSAGE", the marked line and the fix. `program` stands in for a missing file.
std::string render(const Error& error, std::string_view program, Palette palette = {});
std::string render_fix(std::string_view fix, Palette palette);

}  // namespace berth
