// berth up and down.
#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/berthd.h"
#include "client/operations/lifecycle.h"
#include "client/views/json.h"
#include "client/views/node_table.h"
#include "os/files.h"
#include "protocol/messages/changes.h"

namespace berth::cli {
namespace {

constexpr std::array kStartOptions{kSite, kEmulate, kJson, kHelp};
constexpr std::array kDownOptions{
    Option{"cancel", 0, "", "cancel every job first, and wait for them"}, kJson, kHelp};

int up_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    const auto [cluster, has_changed] = operations::start_cluster(home, line.settings);

    print(line.settings.has("json")
              ? json::with_changed(json::cluster(&cluster, home.root()), has_changed)
              : formatted("{} is up: {}{}\n", cluster.name,
                          printable(views::hardware_summary(cluster)), change_remark(has_changed)));
    return 0;
}

// 0 if the controller is down, or has too many of the caller's questions already. Neither may keep
// the cluster from being stopped.
std::int64_t count_running_jobs(const Home& home) {
    try {
        if (!operations::running_cluster(home)) return 0;
        return std::ssize(local_cluster(home)->list({.states = {JobState::running}}).jobs);
    } catch (const Failure& failure) {
        if (failure.error().code != Code::too_often) throw;
        return 0;
    }
}

int down_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    remark_on_hidden_cluster(home);
    // --cancel may start the daemons only to find no job, and stopping them again is no change.
    bool was_in_use = true;
    if (line.settings.has("cancel") && !operations::is_someone_elses(home))
        was_in_use = operations::empty_cluster(home, line.settings);

    const bool has_controller = exists(home.database());
    const bool is_one_of_several = !has_controller && exists(home.pid_file("controller"));
    const std::int64_t running = has_controller ? count_running_jobs(home) : 0;
    const Done done = operations::call_daemon(home, "down", line.settings, {});
    const bool has_changed = was_in_use && reports_change(done);

    const std::string rest =
        running == 0 ? ""
                     : formatted("; {} will run on, and 'berth up' collects the results",
                                 counted(running, "job"));
    std::string what = "the cluster";
    if (!has_controller && exists(home.network_file())) what = "this node";
    if (is_one_of_several) what = "this host's controller";
    print(line.settings.has("json")
              ? json::with_changed(json::cluster(nullptr, home.root()), has_changed)
              : formatted("{} is down{}{}\n", what, rest, change_remark(has_changed)));
    return 0;
}

}  // namespace

const Command kUpCommand{
    "up",
    {.command = "berth up",
     .summary = "Start the cluster, or what of it is not running.\n"
                "The site is remembered. At first it is this machine, as is '--site detected'.",
     .options = kStartOptions,
     .examples = "berth up\nberth up --site site.toml\nberth up --site demo --emulate"},
    up_command};

const Command kDownCommand{
    "down",
    {.command = "berth down",
     .summary = "Stop the cluster.\nThe queue is kept, and running jobs go on, unless "
                "--cancel is given.",
     .options = kDownOptions,
     .examples = "berth down\nberth down --cancel"},
    down_command};

}  // namespace berth::cli
