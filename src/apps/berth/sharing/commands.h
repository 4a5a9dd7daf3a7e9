// The commands that are about who gets the hardware, and when.
#pragma once

#include "apps/berth/commands.h"

namespace berth {

std::span<const Command> sharing_commands();

int why_command(const CommandLine& line);           // why.cpp
int change_command(const CommandLine& line);        // moves.cpp
int move_command(const CommandLine& line);          // moves.cpp
int usage_command(const CommandLine& line);         // usage.cpp
int reservations_command(const CommandLine& line);  // reservations.cpp
int reserve_command(const CommandLine& line);       // reservations.cpp
int unreserve_command(const CommandLine& line);     // reservations.cpp
int replay_command(const CommandLine& line);        // replay.cpp

}  // namespace berth
