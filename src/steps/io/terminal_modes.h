// A terminal's settings, to and from the form in which they travel.
#pragma once

#include "model/step.h"

namespace berth::steps {

WindowSize window_size_of(int terminal);
void set_window_size(int terminal, WindowSize size);
TerminalSettings settings_of(int terminal);
void apply_settings(int terminal, const TerminalSettings& settings);

}  // namespace berth::steps
