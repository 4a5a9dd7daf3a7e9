#include "admin/systemd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/format.h"
#include "base/paths.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::systemd {
namespace {

constexpr Seconds kQuestionTimeout{30};
// Longer than the 90 s that systemd gives a unit to stop.
constexpr Seconds kActionTimeout{120};

constexpr std::array kUnitFolders{"/etc/systemd/system", "/run/systemd/system",
                                  "/usr/local/lib/systemd/system", "/usr/lib/systemd/system",
                                  "/lib/systemd/system"};

struct ProgramResult {
    int code = 0;
    std::string output;  // with stderr
};

// Looks in the system's folders too, since cron and sudo may leave a short PATH. Empty if the
// program is not installed.
std::string find_tool(const std::string& name) {
    for (const auto& folder : items(own_variable("PATH") + ":/usr/bin:/bin", ":")) {
        std::string path = resolve_path(folder, name);
        if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0) return path;
    }
    return {};
}

ProgramResult run_tool(Strings words, Seconds timeout) {
    const std::string line = join(words, " ");
    words[0] = find_tool(words[0]);
    if (words[0].empty())
        fail(Code::system, formatted("cannot run '{}': it is not installed", line));

    const Fd nothing = Fd::open("/dev/null", O_RDONLY);
    Pipe pipe = make_pipe();
    const pid_t child = spawn(
        words, {.descriptors = {{0, nothing.get()}, {1, pipe.write.get()}, {2, pipe.write.get()}}});
    pipe.write = {};

    std::string output;
    for (const Deadline deadline(timeout); !deadline.passed();) {
        pollfd readable{.fd = pipe.read.get(), .events = POLLIN};
        if (poll(&readable, 1, static_cast<int>(deadline.remaining().count())) <= 0) continue;
        const std::string piece = read_some(pipe.read.get());
        if (piece.empty()) {
            return {.code = wait_for(child).shell_code(),
                    .output = std::string(trim(output, " \n"))};
        }
        output += piece;
    }

    kill(child, SIGKILL);
    wait_for(child);
    fail(Code::system, formatted("'{}' does not answer within {}", line, format_duration(timeout)),
         "see what systemd is waiting for with 'systemctl list-jobs', and run this again");
}

std::string run_systemctl(Strings words, Seconds timeout) {
    words.insert(words.begin(), "systemctl");
    const ProgramResult result = run_tool(words, timeout);
    if (result.code != 0) {
        fail(Code::system, formatted("'systemctl {}' failed: {}", words[1], result.output),
             "see 'systemctl status berth-*', and run this again once that is mended");
    }
    return result.output;
}

// For questions that berth can do without.
std::string answer_or_nothing(const Strings& words) {
    try {
        return run_tool(words, kQuestionTimeout).output;
    } catch (const Failure&) {
        return {};
    }
}

bool has_unit_file(const std::string& unit) {
    return std::ranges::any_of(
        kUnitFolders, [&](const char* folder) { return exists(resolve_path(folder, unit)); });
}

// ExecStart reads "{ path=/usr/bin/berthd ; argv[]=... }".
std::string program_in(std::string_view exec_start) {
    return std::string(trim(cut(cut(exec_start, '=').after, ';').before));
}

}  // namespace

bool manages(const Home& home) {
    const std::string machines = Home::of_this_machine().root();
    const bool is_machines_home =
        trim_end(home.root(), "/") == machines ||
        (exists(machines) && real_path(home.root()) == real_path(machines));
    if (geteuid() != 0 || !is_machines_home) return false;

    // The test of sd_booted(3).
    if (!is_folder("/run/systemd/system") || find_tool("systemctl").empty()) return false;
    if (!has_unit_file(kAgentUnit) || !has_unit_file(kControllerUnit)) return false;
    return real_path(status_of(kAgentUnit).program) == real_path(Installation().daemon());
}

UnitStatus status_of(const std::string& unit) {
    const std::string wanted =
        "--property=ExecStart,ActiveState,SubState,UnitFileState,NeedDaemonReload,MainPID,"
        "ExecMainPID";
    Environment values;
    for (const auto& line : items(run_systemctl({"show", wanted, unit}, kQuestionTimeout), "\n")) {
        const Cut property = cut(line, '=');
        values[std::string(property.before)] = property.after;
    }

    const std::string state = values["ActiveState"];
    return {.program = program_in(values["ExecStart"]),
            .is_running = state == "active",
            .is_stopped = state == "inactive" || state == "failed",
            .has_failed = state == "failed" || values["SubState"].starts_with("auto-restart"),
            .is_enabled = values["UnitFileState"] == "enabled",
            .is_outdated = values["NeedDaemonReload"] == "yes",
            .main_pid = static_cast<pid_t>(to_number(values["MainPID"]).value_or(0)),
            .last_pid = static_cast<pid_t>(to_number(values["ExecMainPID"]).value_or(0))};
}

void control(const Strings& arguments) { run_systemctl(arguments, kActionTimeout); }

std::string last_words_of(pid_t pid) {
    answer_or_nothing({"journalctl", "--sync"});
    const std::string lines = answer_or_nothing({"journalctl", "--boot", "--quiet", "--lines=3",
                                                 "--output=cat", formatted("_PID={}", pid)});
    return join(items(lines, "\n"), "; ");
}

bool is_shutting_down() {
    return answer_or_nothing({"systemctl", "is-system-running"}) == "stopping";
}

// Without a user's name, show-user shows logind's own settings.
std::optional<bool> logind_removes_ipc() {
    const std::string answer = answer_or_nothing({"loginctl", "show-user", "--property=RemoveIPC"});
    if (!answer.starts_with("RemoveIPC=")) return std::nullopt;
    return answer == "RemoveIPC=yes";
}

}  // namespace berth::systemd
