#include "os/diagnostic.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/environment.h"

namespace berth {
namespace {

constexpr std::size_t kLongestExcerpt = 400;

std::string excerpt(const Error& error, Palette palette) {
    if (error.source.empty() || error.source.size() > kLongestExcerpt) return {};
    const std::string line = replaced(error.source, "\t", " ");
    std::string shown = formatted("    {}\n", printable(line));
    const auto column = static_cast<std::size_t>(error.place.column);
    if (error.place.length <= 0 || column >= line.size()) return shown;

    const auto marked = line.substr(column, static_cast<std::size_t>(error.place.length));
    const std::size_t indent = count_characters(printable(line.substr(0, column)));
    const std::size_t length = std::max<std::size_t>(count_characters(printable(marked)), 1);
    return formatted("{}    {}{}\n", shown, std::string(indent, ' '),
                     palette.paint(Colour::green, "^" + std::string(length - 1, '~')));
}

}  // namespace

Palette Palette::for_stream(int fd) {
    Palette palette;
    palette.enabled_ =
        isatty(fd) == 1 && own_variable("NO_COLOR").empty() && own_variable("TERM") != "dumb";
    return palette;
}

std::string Palette::paint(Colour colour, std::string_view text) const {
    constexpr std::array kCodes{"0", "1", "2", "1;31", "32", "33", "36"};
    if (!enabled_ || colour == Colour::plain) return std::string(text);
    return formatted("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(colour)), text);
}

std::string render(const Error& error, std::string_view program, Palette palette) {
    std::string where(error.file.empty() ? program : error.file);
    if (error.place.line > 0) where += formatted(":{}", error.place.line);
    return formatted("{} {} {}\n{}{}", palette.paint(Colour::bold, printable(where) + ":"),
                     palette.paint(Colour::red, "error:"), printable(error.message),
                     excerpt(error, palette), render_fix(error.fix, palette));
}

std::string render_fix(std::string_view fix, Palette palette) {
    if (fix.empty()) return {};
    return formatted("    {} {}\n", palette.paint(Colour::cyan, "fix:"), printable(fix));
}

}  // namespace berth
