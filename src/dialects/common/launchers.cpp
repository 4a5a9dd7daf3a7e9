#include "dialects/common/launchers.h"

#include "base/format.h"
#include "base/paths.h"

namespace berth {
namespace {

std::string host_file(const Surroundings& surroundings) {
    return surroundings.job_folder + "/hostfile";
}

// Open MPI cuts this value at blanks and colons, and can also find it on PATH.
std::string remote_shell(const Surroundings& surroundings) {
    const bool is_plain = surroundings.drop_ins.find_first_of(" :") == std::string::npos;
    return is_plain ? resolve_path(surroundings.drop_ins, kRemoteShell) : std::string(kRemoteShell);
}

int slots_of(const NodeAllocation& node_allocation, const Launch& launch) {
    const bool counts_tasks = launch.view.spec().dialect != Dialect::berth;
    return counts_tasks ? node_allocation.tasks : node_allocation.cpus;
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
    for (const NodeAllocation& node_allocation : allocation)
        hosts +=
            formatted("{} slots={}\n", node_allocation.node, slots_of(node_allocation, launch));

    // Emulated nodes share a loopback and their CPUs. They may also share a host name, by which
    // Open MPI names its shared memory. The daemons of Open MPI 5 refuse a loopback, so they are
    // left to find the machine's own address.
    if (!launch.rules.emulate || allocation.size() == 1) return;
    runtime.defaults.insert({{"OMPI_MCA_pml", "ob1"},
                             {"OMPI_MCA_btl", "tcp,self"},
                             {"OMPI_MCA_btl_tcp_if_include", "lo"},
                             {"OMPI_MCA_oob_tcp_if_include", "lo"},
                             {"OMPI_MCA_rtc", "^hwloc"},
                             {"PRTE_MCA_hwloc_default_binding_policy", "none"},
                             {"GLOO_SOCKET_IFNAME", "lo"}});
}

void configure_open_mpi(const Surroundings& surroundings, Runtime& runtime) {
    // Version 4 reads the OMPI_ names, and version 5 the PRTE_ names.
    runtime.defaults.insert({
        {"OMPI_MCA_plm_rsh_agent", remote_shell(surroundings)},
        {"PRTE_MCA_plm_ssh_agent", remote_shell(surroundings)},
        {"OMPI_MCA_orte_default_hostfile", host_file(surroundings)},
        {"PRTE_MCA_prte_default_hostfile", host_file(surroundings)},
        // Without these, a host that a node file lists once would get a slot for each of its cores.
        {"OMPI_MCA_orte_set_default_slots", "1"},
        {"PRTE_MCA_prte_set_default_slots", "1"},
        // A build that has the PBS or LSF libraries would look for the real scheduler.
        {"OMPI_MCA_plm", "^tm,lsf"},
        {"PRTE_MCA_plm", "^tm,lsf"},
        {"OMPI_MCA_ras", "^tm,lsf"},
        {"PRTE_MCA_ras", "^tm,lsf"},
    });
}

// Hydra finds srun, pbsdsh and blaunch by itself, where it has a launcher for them.
void configure_hydra(const Launch& launch, const Surroundings& surroundings, Runtime& runtime) {
    const Dialect dialect = launch.view.spec().dialect;
    const Allocation& allocation = launch.view.job.attempt.allocation;
    // Hydra takes a job for LSF's only if this is set, and looks for blaunch there.
    if (dialect == Dialect::lsf) runtime.variables["LSF_BINDIR"] = surroundings.drop_ins;
    if (allocation.size() == 1) return;

    // The launchers pass the variables on already. Hydra's copy would undo each node's own values,
    // such as its GPUs.
    runtime.defaults["HYDRA_ENV"] = "none";
    if (dialect == Dialect::slurm || dialect == Dialect::lsf) return;

    // MPICH's launcher for PBS needs PBS's own library. Intel MPI's runs the program that
    // is named here as if it were pbsdsh, and the remote shell allows for that.
    const std::string shell = resolve_path(surroundings.drop_ins, kRemoteShell);
    runtime.defaults["HYDRA_LAUNCHER"] = "ssh";
    runtime.defaults["HYDRA_LAUNCHER_EXEC"] = shell;
    if (dialect == Dialect::pbs) return;

    const std::string path = surroundings.job_folder + "/hydra-hosts";
    runtime.defaults["I_MPI_HYDRA_BOOTSTRAP"] = "ssh";
    runtime.defaults["I_MPI_HYDRA_BOOTSTRAP_EXEC"] = shell;
    runtime.defaults["HYDRA_HOST_FILE"] = runtime.defaults["I_MPI_HYDRA_HOST_FILE"] = path;
    for (const NodeAllocation& node_allocation : allocation)
        runtime.files[path] +=
            formatted("{}:{}\n", node_allocation.node, slots_of(node_allocation, launch));
}

bool is_pmi_variable(std::string_view name) {
    static const Strings kOfTask{"PMI_FD",    "PMI_RANK",  "PMI_SIZE",
                                 "PMI_JOBID", "PMIX_RANK", "PMIX_NAMESPACE"};
    return is_among(name, kOfTask) || name.starts_with("PMIX_SERVER_URI");
}

}  // namespace berth
