// berth top, web and token.
#pragma once

#include <span>

#include "apps/berth/commands.h"

namespace berth {

std::span<const Command> live_commands();

int top_command(const CommandLine& line);

}  // namespace berth
