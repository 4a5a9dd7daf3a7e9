// Brings berth's systemd units into the state that a host's setup calls for. Each function that
// returns a bool says whether it changed anything.
#pragma once

#include <string>

namespace berth {

// Has systemd read the units again, if a new package has replaced them.
bool reload_outdated_units();
// Starts the unit now, and at every boot.
bool start_unit(const std::string& unit);
// The unit still starts at the next boot.
bool stop_unit(const std::string& unit);
// Stops the unit, and keeps it from starting at boot.
bool retire_unit(const std::string& unit);

// Fails, with the daemon's own complaint, if the unit's process has ended.
void require_unit_alive(const std::string& unit);
// The package turns RemoveIPC off, which a logind that is already running has yet to read.
void have_logind_read_settings();

}  // namespace berth
