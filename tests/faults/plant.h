// Chooses which of the mistakes in plants.cmake is active. Only fault-sim-planted has them.
#pragma once

#include <string>
#include <string_view>

namespace berth::faults {

inline std::string chosen_plant;

inline bool is_planted(std::string_view name) { return name == chosen_plant; }

}  // namespace berth::faults
