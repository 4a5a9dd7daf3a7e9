#include "apps/berth/commands/top/screen.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "apps/berth/console.h"
#include "base/format.h"
#include "base/utf8.h"
#include "os/signals.h"
#include "steps/io/terminal_modes.h"

namespace berth::cli {
namespace {

// Its own buffer, with no cursor, and no wrapping in case a character is wider than it seems.
constexpr std::string_view kEnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[2J";
constexpr std::string_view kLeaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l";

constexpr auto kKeyNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\x1b[A", "up"},
    {"\x1bOA", "up"},
    {"\x1b[B", "down"},
    {"\x1bOB", "down"},
    {"\x1b[5~", "page-up"},
    {"\x1b[6~", "page-down"},
    {"\x1b[H", "home"},
    {"\x1b[1~", "home"},
    {"\x1bOH", "home"},
    {"\x1b[F", "end"},
    {"\x1b[4~", "end"},
    {"\x1bOF", "end"},
    {"\t", "tab"},
    {"\r", "enter"},
    {"\n", "enter"},
    {"\x7f", "erase"},
    {"\b", "erase"},
    {"\x03", "quit"},
});

}  // namespace

ScreenLine& ScreenLine::add(std::string_view text, Colour colour) {
    pieces_.emplace_back(printable(text), colour);
    return *this;
}

ScreenLine& ScreenLine::cell(std::string_view text, std::size_t columns, Colour colour) {
    const std::string shown = printable(text);
    const std::string fitted = display_width(shown) > columns && columns > 1
                                   ? formatted("{}~", first_columns(shown, columns - 1))
                                   : shown;
    const std::size_t spare = columns - std::min(columns, display_width(fitted));
    pieces_.emplace_back(fitted + std::string(spare + 1, ' '), colour);
    return *this;
}

ScreenLine& ScreenLine::figure(std::string_view text, std::size_t columns, Colour colour) {
    return add(right_aligned(text, columns) + " ", colour);
}

std::string ScreenLine::render(std::size_t columns, Palette palette) const {
    std::string text;
    for (const auto& [piece, colour] : pieces_) {
        const std::string_view part = first_columns(piece, columns);
        columns -= display_width(part);
        text += is_selected || colour == Colour::plain ? std::string(part)
                                                       : palette.paint(colour, part);
    }
    return is_selected ? formatted("\x1b[7m{}{}\x1b[0m", text, std::string(columns, ' '))
                       : std::string(trim_end(text, " "));
}

Screen::Screen() : signals_(catch_signals({SIGWINCH, SIGTERM, SIGHUP, SIGINT})) {
    print(kEnterScreen);
}

Screen::~Screen() { write_all(STDOUT_FILENO, kLeaveScreen); }

ScreenSize Screen::size() {
    const WindowSize size = steps::window_size_of(STDOUT_FILENO);
    return size.rows > 0 && size.columns > 0 ? ScreenSize{static_cast<std::size_t>(size.rows),
                                                          static_cast<std::size_t>(size.columns)}
                                             : ScreenSize{};
}

// Writes only the lines that have changed, which keeps a slow link quiet.
void Screen::draw(const std::vector<ScreenLine>& lines) {
    const ScreenSize room = size();
    std::string changes;
    shown_.resize(room.rows, "\n");
    for (std::size_t row = 0; row < room.rows; ++row) {
        const std::string text =
            row < lines.size() ? lines[row].render(room.columns, output_palette()) : "";
        if (text == shown_[row]) continue;
        shown_[row] = text;
        changes += formatted("\x1b[{};1H\x1b[2K{}", row + 1, text);
    }
    print(changes);
}

std::string Screen::next_key(Millis timeout, int news) {
    if (!typed_.empty()) return take_key();
    std::array watched{pollfd{STDIN_FILENO, POLLIN}, pollfd{signals_.get(), POLLIN},
                       pollfd{news, POLLIN}};
    poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
    if (watched[1].revents != 0) {
        shown_.clear();
        return next_signal(signals_) == SIGWINCH ? "" : "quit";
    }
    if (watched[0].revents == 0) return {};
    typed_ = read_some(STDIN_FILENO);
    return typed_.empty() ? "quit" : take_key();
}

std::string Screen::take_key() {
    for (const auto& [bytes, name] : kKeyNames) {
        if (!typed_.starts_with(bytes)) continue;
        typed_.erase(0, bytes.size());
        return std::string(name);
    }
    // Some other key's sequence, which ends at its first letter.
    if (typed_.starts_with("\x1b[") || typed_.starts_with("\x1bO")) {
        typed_.erase(0,
                     std::min(typed_.find_first_not_of("0123456789;", 2), typed_.size() - 1) + 1);
        return {};
    }
    const std::string key = typed_.substr(0, std::max<std::size_t>(utf8_length(typed_), 1));
    typed_.erase(0, key.size());
    return key == "\x1b" ? "escape" : key;
}

}  // namespace berth::cli
