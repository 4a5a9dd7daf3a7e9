#include "apps/berth/cells.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/text.h"

namespace berth {
namespace {

// Takes the first character off `text`.
std::size_t take_cells(std::string_view& text) {
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(bytes.size());
    if (bytes.size() == 1) return 1;
    unsigned code = static_cast<unsigned char>(bytes[0]) & (0x7FU >> bytes.size());
    for (const char byte : bytes.substr(1))
        code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
    // Whatever the user's locale, the text is UTF-8.
    static auto* const unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    auto* const before = uselocale(unicode);
    const int cells = wcwidth(static_cast<wchar_t>(code));
    uselocale(before);
    return cells < 0 ? 1 : static_cast<std::size_t>(cells);
}

}  // namespace

std::size_t cells_of(std::string_view text) {
    std::size_t cells = 0;
    while (!text.empty()) cells += take_cells(text);
    return cells;
}

std::string_view first_cells(std::string_view text, std::size_t cells) {
    std::size_t used = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const std::size_t at = text.size() - rest.size();
        used += take_cells(rest);
        if (used > cells) return text.substr(0, at);
    }
    return text;
}

}  // namespace berth
