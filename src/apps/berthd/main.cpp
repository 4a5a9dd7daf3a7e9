// berthd: the controller, the agent, and the work behind the commands that need its libraries.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "admin/backup.h"
#include "admin/daemon.h"
#include "admin/doctor.h"
#include "admin/joining.h"
#include "admin/lifecycle.h"
#include "admin/login_check.h"
#include "admin/replays.h"
#include "admin/restore.h"
#include "admin/scheduled_backup.h"
#include "admin/shutdown.h"
#include "admin/standby.h"
#include "admin/survey.h"
#include "admin/watchdog.h"
#include "base/format.h"
#include "base/paths.h"
#include "controller/server/hook_runner.h"
#include "controller/server/user_helpers.h"
#include "dialects/options/parser.h"
#include "name_service/name_helpers.h"
#include "node/hardware/gpu_helper.h"
#include "notify/delivery.h"
#include "os/diagnostic.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/changes.h"
#include "steps/tunnel/ends.h"

namespace berth {
namespace {

constexpr auto kOptions = std::to_array<Option>({
    {"home", 0, "FOLDER", "the cluster's state folder (default: $BERTH_HOME)"},
    {"site", 0, "NAME|FILE", "for up: the site to run"},
    {"emulate", 0, "", "for up: run every node here, with its declared hardware"},
    {"listen", 0, "ADDRESS", "for init and standby: where to listen"},
    {"shared", 0, "FOLDER", "for init: where the state is to be, for standbys to share"},
    {"login", 0, "", "for init: run no jobs on this host"},
    {"name", 0, "NAME", "for join and standby: this host's name"},
    {"alone", 0, "", "for restore: leave the shared folder"},
    {"policy", 0, "LIST", "for replay"},
    {"cluster", 0, "NAME", "for replay"},
    {"nodes", 0, "N", "for replay"},
    {"capacity", 0, "X", "for replay"},
    {"gpus-per-node", 0, "N", "for replay"},
    {"send-errors", 0, "", "write a failure to stdout as a message, for berth to show"},
    {"help", 'h', "", "show this help"},
});

constexpr Grammar kGrammar{
    .command = "berthd",
    .operands = "controller | agent [NODE] | admit-login",
    .summary =
        "berth's daemons, for a service manager to start, and its hook for pam_exec.\n"
        "'berth up', 'berth join' and the like run this program for you.",
    .options = kOptions,
};

// What berthd was started with.
struct Call {
    Home home;
    Strings operands;  // those after the mode's name
    Settings settings;
};

void send_reply(const Reply& reply) { write_all(STDOUT_FILENO, encode(reply)); }

void send_change(bool has_changed) { send_reply(change_report(has_changed)); }

Setup chosen_setup(const Call& call) {
    return Setup::chosen(call.home, call.settings.text("site").value_or(""),
                         call.settings.has("emulate"));
}

void controller_mode(const Call& call) { run_controller(call.home); }
void agent_mode(const Call& call) { run_agent(call.home, call.operands); }
void before_shutdown_mode(const Call& call) { end_jobs_if_shutting_down(call.home); }
void end_jobs_mode(const Call& call) { end_jobs_of_unit(call.home); }
void tunnel_client_mode(const Call& /*call*/) { steps::run_tunnel_client(); }
void tunnel_server_mode(const Call& call) { steps::run_tunnel_server(call.home, call.operands[0]); }
void user_helper_mode(const Call& call) { controller::run_user_helper(call.home); }
void hook_helper_mode(const Call& call) { controller::run_hook_helper(call.home); }
void notify_mode(const Call& /*call*/) { notify::run_delivery_helper(); }
void backup_helper_mode(const Call& call) { run_backup_helper(call.home, call.operands); }
void name_helper_mode(const Call& /*call*/) { run_name_helper(); }
void gpu_helper_mode(const Call& /*call*/) { node::run_gpu_helper(); }
void watchdog_mode(const Call& call) { run_watchdog(call.home); }
void down_mode(const Call& call) { send_change(bring_down(call.home)); }
void backup_mode(const Call& call) { back_up(call.home, call.operands[0]); }
void restore_mode(const Call& call) {
    send_change(restore(call.home, call.operands[0], call.settings.has("alone")));
}
void doctor_mode(const Call& call) { send_reply(Done{.findings = examine_host(call.home)}); }

void admit_login_mode(const Call& call) {
    // Under PAM, the environment may be the user's, so $BERTH_HOME is not to be trusted.
    admit_login(call.settings.has("home") ? call.home : Home::of_this_machine());
}

// The operands are a GPU's UUID, a cgroup's folder and a number of MiB.
void gpu_memory_limit_mode(const Call& call) {
    const auto limit = call.operands.size() == 3 ? to_number(call.operands[2]) : std::nullopt;
    if (!limit) fail(Code::usage, "limit-gpu-memory takes a GPU, a cgroup and a number of MiB");
    node::limit_gpu_memory(call.operands[0], call.operands[1], *limit);
}

bool has_shared_state(const Call& call) { return !Membership::stored_in(call.home).shared.empty(); }

std::string absolute_folder(const std::string& folder) {
    return resolve_path(current_folder(), folder == "/" ? folder : trim_end(folder, "/"));
}

void up_mode(const Call& call) {
    if (has_shared_state(call) && !call.settings.has("emulate")) {
        send_change(bring_up_with_standbys(call.home, call.settings.text("site").value_or("")));
    } else {
        send_change(bring_up(call.home, chosen_setup(call)));
    }
}

bool initialise(const Call& call) {
    const auto listen = call.settings.read("listen", Address::parse);
    if (has_shared_state(call)) {
        const bool has_moved =
            listen && become_standby(call.home,
                                     {.folder = state_home_of(call.home).root(), .listen = listen});
        return bring_up_with_standbys(call.home, call.settings.text("site").value_or("")) ||
               has_moved;
    }
    Setup setup = chosen_setup(call);
    const Address address = listen.value_or(setup.membership.listen.value_or(Address{}));
    return initialise_cluster(call.home, std::move(setup), address, call.settings.has("login"));
}

void init_mode(const Call& call) {
    const auto shared = call.settings.text("shared");
    if (shared) prepare_shared_folder(call.home, absolute_folder(*shared));
    const bool has_changed = initialise(call);
    const bool has_moved = shared && move_state_to(call.home, absolute_folder(*shared));
    send_change(has_changed || has_moved);
}

void standby_mode(const Call& call) {
    send_change(become_standby(call.home, {.folder = absolute_folder(call.operands[0]),
                                           .listen = call.settings.read("listen", Address::parse),
                                           .name = call.settings.text("name")}));
}

void join_mode(const Call& call) {
    const std::string token = own_variable("BERTH_JOIN_TOKEN");
    unsetenv("BERTH_JOIN_TOKEN");
    std::vector<Address> controllers;
    for (const auto address : split(call.operands[0], ","))
        controllers.push_back(Address::parse(address));
    if (controllers.empty()) fail(Code::usage, "name the controller's address");
    send_change(join_cluster(call.home, controllers, token,
                             call.settings.text("name").value_or(host_name())));
}

void replay_mode(const Call& call) {
    send_reply(run_replays(call.home, call.operands, call.settings));
}

void survey_mode(const Call& call) {
    send_reply(survey_site(call.operands.empty() ? Setup::stored_in(call.home)
                                                 : Setup::named(call.operands[0])));
}

enum class Operands : std::uint8_t { unused, optional, exactly_one };
// Whether the state folder must be the caller's own, and not that of another user's cluster.
enum class Owner : std::uint8_t { anyone, caller };

struct Mode {
    std::string_view name;
    Operands operands;
    Owner owner;
    void (*run)(const Call& call);
};

// These names must never change. After an upgrade, a daemon or a command of the old version is
// still running, and starts the new program by them.
constexpr auto kModes = std::to_array<Mode>({
    // Started by a service manager, by `berth up` or by PAM.
    {"controller", Operands::unused, Owner::anyone, controller_mode},
    {"agent", Operands::optional, Owner::anyone, agent_mode},
    {"before-shutdown", Operands::unused, Owner::caller, before_shutdown_mode},
    {"end-jobs", Operands::unused, Owner::caller, end_jobs_mode},
    {"admit-login", Operands::unused, Owner::anyone, admit_login_mode},

    // Helper processes of the daemons and of srun.
    {"dial", Operands::unused, Owner::anyone, tunnel_client_mode},
    {"porter", Operands::exactly_one, Owner::anyone, tunnel_server_mode},
    {"chore", Operands::unused, Owner::anyone, user_helper_mode},
    {"submit-hook", Operands::unused, Owner::anyone, hook_helper_mode},
    {"notify", Operands::unused, Owner::anyone, notify_mode},
    {"scheduled-backup", Operands::optional, Owner::anyone, backup_helper_mode},
    {"watchdog", Operands::unused, Owner::anyone, watchdog_mode},
    {"look-up", Operands::unused, Owner::anyone, name_helper_mode},
    {"read-gpus", Operands::unused, Owner::anyone, gpu_helper_mode},
    {"limit-gpu-memory", Operands::optional, Owner::anyone, gpu_memory_limit_mode},

    // The work of berth's commands.
    {"up", Operands::unused, Owner::caller, up_mode},
    {"down", Operands::unused, Owner::anyone, down_mode},
    {"init", Operands::unused, Owner::caller, init_mode},
    {"join", Operands::exactly_one, Owner::caller, join_mode},
    {"standby", Operands::exactly_one, Owner::caller, standby_mode},
    {"backup", Operands::exactly_one, Owner::caller, backup_mode},
    {"restore", Operands::exactly_one, Owner::caller, restore_mode},
    {"doctor", Operands::unused, Owner::anyone, doctor_mode},
    {"replay", Operands::optional, Owner::anyone, replay_mode},
    {"survey", Operands::optional, Owner::anyone, survey_mode},
});

void run(const CommandLine& line) {
    if (line.settings.has("help") || line.operands.empty()) {
        write_all(STDOUT_FILENO, help_text(kGrammar));
        return;
    }

    const auto folder = line.settings.text("home");
    const Call call{
        .home = folder ? Home(resolve_path(current_folder(), *folder)) : Home::from_environment(),
        .operands = Strings(line.operands.begin() + 1, line.operands.end()),
        .settings = line.settings};
    const auto* mode = std::ranges::find(kModes, line.operands[0], &Mode::name);
    if (mode == kModes.end() ||
        (mode->operands == Operands::exactly_one && call.operands.size() != 1)) {
        fail(Code::usage, formatted("berthd needs one of: {}", kGrammar.operands),
             "to start a cluster, use: berth up");
    }

    if (mode->owner == Owner::caller) require_own_cluster(call.home);
    mode->run(call);
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
    using namespace berth;
    const Strings arguments(argv + 1, argv + argc);
    try {
        fill_standard_streams();
        umask(077);
        ignore_signal(SIGPIPE);
        ignore_signal(SIGXFSZ);
        run(parse_command_line(kGrammar, arguments));
        return 0;
    } catch (const std::exception& problem) {
        const Error error = error_of(problem);
        // Once a daemon serves, its stdout no longer leads to its starter, and its stderr is its
        // log.
        const bool sent =
            is_among("--send-errors", arguments) && write_all(STDOUT_FILENO, encode(Reply(error)));
        if (!sent) write_all(STDERR_FILENO, render(error, "berthd"));
        return 1;
    }
}
