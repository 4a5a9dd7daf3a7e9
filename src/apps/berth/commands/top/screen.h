// The whole terminal, for as long as this lives: lines out, and keys in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "os/diagnostic.h"
#include "os/fd.h"
#include "steps/client/own_streams.h"

namespace berth::cli {

// Pieces of text, which are made printable as they are added.
class ScreenLine {
public:
    ScreenLine& add(std::string_view text, Colour colour = Colour::plain);
    // Cut or padded to this many columns, and then a blank.
    ScreenLine& cell(std::string_view text, std::size_t columns, Colour colour = Colour::plain);
    ScreenLine& figure(std::string_view text, std::size_t columns, Colour colour = Colour::plain);
    std::string render(std::size_t columns, Palette palette) const;

    bool is_selected = false;

private:
    std::vector<std::pair<std::string, Colour>> pieces_;
};

struct ScreenSize {
    std::size_t rows = 24;
    std::size_t columns = 80;
};

class Screen {
public:
    Screen();
    Screen(const Screen&) = delete;
    Screen(Screen&&) = delete;
    Screen& operator=(const Screen&) = delete;
    Screen& operator=(Screen&&) = delete;
    ~Screen();

    static ScreenSize size();
    void draw(const std::vector<ScreenLine>& lines);
    // A character, or one of up, down, page-up, page-down, home, end, tab, enter, erase, escape and
    // quit. Empty if the time is up, or the screen must be drawn again, or `news` has become
    // readable.
    std::string next_key(Millis timeout, int news);

private:
    std::string take_key();

    steps::RawTerminal raw_;
    Fd signals_;
    std::string typed_;
    Strings shown_;
};

}  // namespace berth::cli
