#include "admin/system_checks.h"

#include <unistd.h>

#include <algorithm>

#include "admin/lifecycle.h"
#include "admin/systemd.h"
#include "base/format.h"
#include "os/files.h"
#include "os/pid_file.h"

namespace berth {
namespace {

Finding examine_unit(const Home& home, const std::string& unit, const std::string& daemon) {
    const systemd::UnitStatus status = systemd::status_of(unit);
    const auto pid = holder_of(home.pid_file(daemon));

    std::string problem;
    if (pid && *pid != status.main_pid) {
        problem = formatted("the daemon of {} was started outside systemd", unit);
    } else if (!status.is_running) {
        problem = unit + " is not running";
    } else if (!status.is_enabled) {
        problem = unit + " does not start at boot";
    } else if (status.is_outdated) {
        problem = unit + " has changed since systemd read it";
    }

    if (problem.empty()) {
        return {.rule = "systemd",
                .severity = Severity::note,
                .message = unit + " is running, and starts at boot"};
    }
    return {.rule = "systemd",
            .severity = Severity::warning,
            .message = problem,
            .fix = "run: berth up"};
}

Finding examine_logind() {
    const std::optional<bool> removes = systemd::logind_removes_ipc();
    if (removes.value_or(false)) {
        return {.rule = "shared-memory",
                .severity = Severity::error,
                .message = "logind deletes a running job's shared memory when its owner logs out",
                .fix =
                    "set RemoveIPC=no under [Login] in /etc/systemd/logind.conf.d/berth.conf, "
                    "and run: systemctl restart systemd-logind"};
    }
    return {.rule = "shared-memory",
            .severity = Severity::note,
            .message = removes ? "a job's shared memory outlasts its owner's logout"
                               : "logind does not say whether RemoveIPC is off, as jobs need"};
}

}  // namespace

Findings examine_units(const Home& home) {
    const Setup setup = Setup::stored_in(home);
    if (!is_folder(home.run_folder())) return {};

    Findings findings;
    if (setup.membership.runs_controller())
        findings.push_back(examine_unit(home, systemd::kControllerUnit, "controller"));
    for (const auto& node : setup.local_nodes()) {
        findings.push_back(examine_unit(home, systemd::kAgentUnit, agent_name(node)));
        findings.push_back(examine_logind());
    }
    return findings;
}

Findings examine_pam() {
    constexpr const char* kFile = "/etc/pam.d/sshd";
    for (const auto& line : items(try_read_file(kFile).value_or(""), "\n")) {
        const Strings words = items(cut(line, '#').before, " \t");
        const auto program = std::ranges::find_if(
            words, [](const std::string& word) { return word.ends_with("/berthd"); });
        if (program == words.end() || access(program->c_str(), X_OK) == 0) continue;

        return {{.rule = "pam",
                 .severity = Severity::error,
                 .message = formatted("{} names '{}', which is not there, so logins are refused",
                                      kFile, *program),
                 .fix = formatted("write {} in its place", Installation().daemon())}};
    }
    return {};
}

}  // namespace berth
