// Asks systemd about berth's units, and has it start and stop them. Every call has a time limit,
// and fails with systemctl's own complaint.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/text.h"
#include "config/layout/layout.h"

namespace berth::systemd {

constexpr const char* kControllerUnit = "berth-controller.service";
constexpr const char* kAgentUnit = "berth-agent.service";
constexpr const char* kJobsUnit = "berth-jobs.service";

struct UnitStatus {
    std::string program;  // of ExecStart; empty if the unit is missing or masked
    bool is_running = false;
    bool is_stopped = false;  // and systemd is not about to start it again
    bool has_failed = false;  // its process has ended, whether or not systemd will try again
    bool is_enabled = false;
    bool is_outdated = false;  // its file has changed since systemd read it
    pid_t main_pid = 0;
    pid_t last_pid = 0;  // the main process, even after it has ended
};

// Whether the daemons of this home are systemd's to run: the caller is root, the home is the
// machine's own, systemd is running, and it has units that start this installation's berthd.
bool manages(const Home& home);

UnitStatus status_of(const std::string& unit);
// Runs systemctl with these arguments.
void control(const Strings& arguments);
// What the process wrote to the journal last. Empty if that cannot be read.
std::string last_words_of(pid_t pid);
// False too if systemd does not say.
bool is_shutting_down();

// Whether logind deletes a user's shared memory at their logout. Empty if logind does not say.
std::optional<bool> logind_removes_ipc();

}  // namespace berth::systemd
