#include "dialects/common/launchers.h"

#include "base/format.h"
#include "base/paths.h"

namespace berth {
namespace {

std::string host_file(const Surroundings& surroundings) {
    return surroundings.job_folder + "/hostfile";
}

}  // namespace

void add_rendezvous(const Launch& launch, const Surroundings& surroundings, Runtime& runtime) {
    const Allocation& allocation = launch.view.job.attempt.allocation;
    runtime.of_node["BERTH_NODE"] = launch.node_allocation().node;
    runtime.of_node["BERTH_NODE_RANK"] = std::to_string(launch.part);
    runtime.variables["BERTH_NUM_NODES"] = std::to_string(allocation.size());
    runtime.variables["BERTH_HEAD_ADDR"] = runtime.defaults["MASTER_ADDR"] =
        launch.addresses.empty() ? "127.0.0.1" : launch.addresses.front().host;
    if (surroundings.head_port != 0) {
        runtime.variables["BERTH_HEAD_PORT"] = runtime.defaults["MASTER_PORT"] =
            std::to_string(surroundings.head_port);
    }

    runtime.variables["BERTH_HOSTFILE"] = host_file(surroundings);
    std::string& hosts = runtime.files[host_file(surroundings)];
    const bool counts_tasks = launch.view.spec().dialect != Dialect::berth;
    for (const NodeAllocation& node_allocation : allocation)
        hosts += formatted("{} slots={}\n", node_allocation.node,
                           counts_tasks ? node_allocation.tasks : node_allocation.cpus);

    // Emulated nodes share a host name, by which Open MPI names its shared memory, and a loopback.
    if (!launch.rules.emulate || allocation.size() == 1) return;
    runtime.defaults.insert({{"OMPI_MCA_pml", "ob1"},
                             {"OMPI_MCA_btl", "tcp,self"},
                             {"OMPI_MCA_btl_tcp_if_include", "lo"},
                             {"OMPI_MCA_oob_tcp_if_include", "lo"},
                             {"OMPI_MCA_rtc", "^hwloc"},
                             {"GLOO_SOCKET_IFNAME", "lo"}});
}

void configure_open_mpi(const Surroundings& surroundings, Runtime& runtime) {
    // Open MPI cuts this value at blanks and colons, and can also find it on PATH.
    const bool plain = surroundings.drop_ins.find_first_of(" :") == std::string::npos;
    runtime.defaults.insert({
        {"OMPI_MCA_plm_rsh_agent",
         plain ? resolve_path(surroundings.drop_ins, kRemoteShell) : std::string(kRemoteShell)},
        {"OMPI_MCA_orte_default_hostfile", host_file(surroundings)},
        // Without this, a host that a node file lists once would get a slot for each of its cores.
        {"OMPI_MCA_orte_set_default_slots", "1"},
        // A build that has the PBS or LSF libraries would look for the real scheduler.
        {"OMPI_MCA_plm", "^tm,lsf"},
        {"OMPI_MCA_ras", "^tm,lsf"},
    });
}

}  // namespace berth
