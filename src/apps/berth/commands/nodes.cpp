// berth nodes.
#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/views/json.h"
#include "client/views/node_table.h"

namespace berth::cli {
namespace {

int nodes_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const Home home = Home::from_environment();
    const ClusterView cluster = open_cluster(line.settings)->describe();
    print(line.settings.has("json") ? json::cluster(&cluster, home.root())
                                    : views::node_tables(cluster, output_palette()));
    return 0;
}

}  // namespace

const Command kNodesCommand{"nodes",
                            {.command = "berth nodes",
                             .summary = "List the nodes and their GPUs.",
                             .options = kSiteAndJson,
                             .examples = "berth nodes"},
                            nodes_command};

}  // namespace berth::cli
