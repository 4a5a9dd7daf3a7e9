#include "admin/units.h"

#include <algorithm>
#include <array>

#include "admin/systemd.h"
#include "base/error.h"
#include "base/format.h"
#include "os/log.h"

namespace berth {

bool reload_outdated_units() {
    constexpr std::array kUnits{systemd::kControllerUnit, systemd::kAgentUnit, systemd::kJobsUnit};
    const auto is_outdated = [](const char* unit) { return systemd::status_of(unit).is_outdated; };
    if (std::ranges::none_of(kUnits, is_outdated)) return false;

    systemd::control({"daemon-reload"});
    return true;
}

bool start_unit(const std::string& unit) {
    const systemd::UnitStatus status = systemd::status_of(unit);
    if (!status.is_enabled) systemd::control({"enable", unit});
    if (status.is_running) return !status.is_enabled;

    // systemd refuses to start a unit that has failed too often in a short time.
    if (status.has_failed) systemd::control({"reset-failed", unit});
    systemd::control({"restart", unit});
    return true;
}

bool stop_unit(const std::string& unit) {
    if (systemd::status_of(unit).is_stopped) return false;
    systemd::control({"stop", unit});
    return true;
}

bool retire_unit(const std::string& unit) {
    const systemd::UnitStatus status = systemd::status_of(unit);
    if (status.is_enabled) systemd::control({"disable", unit});
    if (!status.is_stopped) systemd::control({"stop", unit});
    return status.is_enabled || !status.is_stopped;
}

void require_unit_alive(const std::string& unit) {
    const systemd::UnitStatus status = systemd::status_of(unit);
    if (!status.has_failed) return;

    const std::string complaint = systemd::last_words_of(status.last_pid);
    fail(Code::system,
         formatted("{} stopped as it started{}{}", unit, complaint.empty() ? "" : ": ", complaint),
         formatted("see 'journalctl -u {}', and run 'berth up' once that is mended", unit));
}

void have_logind_read_settings() {
    if (!systemd::logind_removes_ipc().value_or(false)) return;
    try {
        systemd::control({"kill", "--kill-who=main", "--signal=HUP", "systemd-logind.service"});
    } catch (const Failure& failure) {
        log_warning(failure.what());  // the cluster works without, and `berth doctor` gives the fix
    }
}

}  // namespace berth
