#include "steps/io/terminal_modes.h"

#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>

namespace berth::steps {
namespace {

constexpr std::size_t kFlagSets = 4;

}  // namespace

WindowSize window_size_of(int terminal) {
    winsize size{};
    ioctl(terminal, TIOCGWINSZ, &size);
    return {size.ws_row, size.ws_col};
}

void set_window_size(int terminal, WindowSize size) {
    const winsize wanted{static_cast<unsigned short>(size.rows),
                         static_cast<unsigned short>(size.columns)};
    ioctl(terminal, TIOCSWINSZ, &wanted);
}

TerminalSettings settings_of(int terminal) {
    termios modes{};
    if (tcgetattr(terminal, &modes) != 0) return {};
    TerminalSettings settings{window_size_of(terminal),
                              {modes.c_iflag, modes.c_oflag, modes.c_cflag, modes.c_lflag}};
    settings.modes.insert(settings.modes.end(), std::begin(modes.c_cc), std::end(modes.c_cc));
    return settings;
}

void apply_settings(int terminal, const TerminalSettings& settings) {
    set_window_size(terminal, settings.size);
    termios modes{};
    const auto& given = settings.modes;
    if (given.size() != kFlagSets + NCCS || tcgetattr(terminal, &modes) != 0) return;
    modes.c_iflag = given[0];
    modes.c_oflag = given[1];
    modes.c_cflag = given[2];
    modes.c_lflag = given[3];
    std::transform(given.begin() + kFlagSets, given.end(), std::begin(modes.c_cc),
                   [](unsigned character) { return static_cast<cc_t>(character); });
    tcsetattr(terminal, TCSANOW, &modes);
}

}  // namespace berth::steps
