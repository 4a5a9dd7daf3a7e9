#include "client/views/terminal_text.h"

#include <algorithm>
#include <vector>

#include "base/utf8.h"

namespace berth::views {
namespace {

class TextScreen {
public:
    void put(std::string_view character) {
        Line& line = lines_[row_];
        if (line.size() <= column_) line.resize(column_ + 1, " ");
        line[column_] = character;
        ++column_;
    }

    // Returns false for a character that is not one of these.
    bool move_by(char control) {
        if (control == '\n') {
            ++row_;
            lines_.resize(std::max(lines_.size(), row_ + 1));
        }
        if (control == '\n' || control == '\r') column_ = 0;
        if (control == '\b' && column_ > 0) --column_;
        return contains("\n\r\b", {&control, 1});
    }

    // ESC [ PARAMETERS COMMAND. Any command that is not here changes nothing in the text.
    void obey(std::string_view parameters, char command) {
        const auto count =
            static_cast<std::size_t>(std::max<std::int64_t>(to_number(parameters).value_or(1), 1));
        Line& line = lines_[row_];
        if (command == 'A') row_ -= std::min(row_, count);
        if (command == 'B') row_ = std::min(row_ + count, lines_.size() - 1);
        if (command != 'K') return;

        if (parameters == "1") {
            std::fill_n(line.begin(), std::min(column_ + 1, line.size()), " ");
        } else {
            line.resize(parameters == "2" ? 0 : std::min(column_, line.size()));
        }
    }

    Strings lines() const {
        Strings texts;
        for (const Line& line : lines_) {
            std::string text;
            for (const std::string_view character : line) text += character;
            texts.emplace_back(trim_end(text, " "));
        }
        while (!texts.empty() && texts.back().empty()) texts.pop_back();
        return texts;
    }

private:
    using Line = std::vector<std::string_view>;  // of characters

    std::vector<Line> lines_{1};
    std::size_t row_ = 0;
    std::size_t column_ = 0;
};

// Of a title or a link: ESC ] TEXT, up to BEL or ESC and a backslash. One that is never ended takes
// only the rest of its line.
std::size_t length_of_command_string(std::string_view output) {
    const std::size_t end = output.find_first_of("\a\x1b\n", 1);
    if (end == std::string_view::npos) return output.size();
    if (output[end] == '\a') return end + 1;
    return output.substr(end).starts_with("\x1b\\") ? end + 2 : end;
}

}  // namespace

Strings terminal_lines(std::string_view output) {
    constexpr std::string_view kSequenceStart = "\x1b[";
    TextScreen screen;
    while (!output.empty()) {
        std::size_t length = std::max<std::size_t>(utf8_length(output), 1);
        if (output.starts_with(kSequenceStart)) {
            const std::size_t command =
                output.find_first_not_of("0123456789;?", kSequenceStart.size());
            if (command == std::string_view::npos) break;
            screen.obey(output.substr(0, command).substr(kSequenceStart.size()), output[command]);
            length = command + 1;
        } else if (output.starts_with("\x1b]")) {
            length = length_of_command_string(output);
        } else {
            const bool has_moved = screen.move_by(output.front());
            if (!has_moved) screen.put(output.substr(0, length));
        }
        output.remove_prefix(length);
    }
    return screen.lines();
}

}  // namespace berth::views
