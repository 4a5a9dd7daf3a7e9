#include "apps/berth/cluster.h"

#include <unistd.h>

#include "apps/berth/console.h"
#include "base/format.h"
#include "client/connection/cluster.h"
#include "client/operations/lifecycle.h"
#include "client/operations/select_cluster.h"
#include "client/views/node_table.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::cli {

std::unique_ptr<Cluster> open_cluster(const Settings& settings) {
    return operations::chosen_cluster(settings, remark_on_hidden_cluster);
}

void ensure_cluster(const Home& home, const Settings& settings) {
    remark_on_hidden_cluster(home);
    if (!operations::start_cluster_if_needed(home, settings)) return;
    remark(formatted("started a cluster of {}; 'berth down' stops it",
                     views::hardware_summary(local_cluster(home)->describe())));
}

void remark_on_hidden_cluster(const Home& home) {
    if (isatty(STDERR_FILENO) != 1 || home.root() != Home::of_this_machine().root()) return;
    const Home own(own_state_folder() + "/" + host_name());
    if (!exists(own.command_socket())) return;
    remark(
        "this host has a shared cluster, and yours runs beside it; to reach and stop yours, set "
        "BERTH_HOME=" +
        shell_quoted(own.root()));
}

}  // namespace berth::cli
