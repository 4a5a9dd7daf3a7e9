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

namespace berth::cli {
namespace {

constexpr std::array kStartOptions{kSite, kEmulate, kJson, kHelp};
constexpr std::array kDownOptions{
    Option{"cancel", 0, "", "cancel every job first, and wait for them"}, kJson, kHelp};

int up_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    const ClusterView cluster = operations::start_cluster(home, line.settings);

    print(line.settings.has("json") ? json::cluster(&cluster, home.root())
                                    : formatted("{} is up: {}\n", cluster.name,
                                                printable(views::hardware_summary(cluster))));
    return 0;
}

int down_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    remark_on_hidden_cluster(home);
    if (line.settings.has("cancel") && !operations::is_someone_elses(home))
        operations::empty_cluster(home, line.settings);

    const bool has_controller = exists(home.database());
    std::int64_t running = 0;
    if (has_controller && operations::running_cluster(home)) {
        running = std::ssize(local_cluster(home)->list({.states = {JobState::running}}).jobs);
    }
    operations::call_daemon(home, "down", line.settings, {});

    const std::string rest =
        running == 0 ? ""
                     : formatted("; {} will run on, and 'berth up' collects the results",
                                 counted(running, "job"));
    const bool is_member = !has_controller && exists(home.network_file());
    print(line.settings.has("json")
              ? json::cluster(nullptr, home.root())
              : formatted("{} is down{}\n", is_member ? "this node" : "the cluster", rest));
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
