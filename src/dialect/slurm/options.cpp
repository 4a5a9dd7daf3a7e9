// The options of sbatch, srun and salloc.
#include <array>

#include "dialect/slurm/slurm.h"

namespace berth::slurm {
namespace {

constexpr auto kJobOptions = std::to_array<Option>({
    {"account", 'A', "NAME", "the project to charge"},
    {"begin", 'b', "TIME", "start no earlier: 16:00, now+1hour, 2027-01-30T09:00"},
    {"chdir", 'D', "FOLDER", "start in this folder"},
    {"comment", 0, "TEXT", "a note kept with the job"},
    {"constraint", 'C', "FEATURES", "node features, joined by & and |"},
    {"cpus-per-gpu", 0, "N", "CPUs for each GPU"},
    {"cpus-per-task", 'c', "N", "CPUs for each task"},
    {"dependency", 'd', "LIST", "wait for other jobs: afterok:12, singleton"},
    {"distribution", 'm', "block|cyclic", "number a step's tasks node by node, or in turns"},
    {"error", 'e', "PATTERN", "the file for stderr"},
    {"exclude", 'x', "HOSTS", "nodes to avoid"},
    {"exclusive", 0, "[WHO]", "take every CPU and GPU of each node; in a step, --exact"},
    {"export", 0, "LIST", "variables to pass: ALL, NONE, NAME, NAME=VALUE"},
    {"gpu-bind", 0, "BINDING", "each task's GPUs: none, single:N, per_task:N, map_gpu:LIST"},
    {"gpus", 'G', "[MODEL:]N", "GPUs in all"},
    {"gpus-per-node", 0, "[MODEL:]N", "GPUs on each node"},
    {"gpus-per-socket", 0, "[MODEL:]N", "taken as GPUs on each node"},
    {"gpus-per-task", 0, "[MODEL:]N", "GPUs for each task"},
    {"gres", 0, "LIST", "resources on each node: gpu[:MODEL][:N]"},
    {"help", 'h', "", "show this help"},
    {"hold", 'H', "", "wait to be released"},
    {"input", 'i', "PATTERN", "the file for stdin"},
    {"job-name", 'J', "NAME", "the job's name"},
    {"mem", 0, "SIZE", "memory on each node; 0 for all of it"},
    {"mem-per-cpu", 0, "SIZE", "memory for each CPU"},
    {"mem-per-gpu", 0, "SIZE", "memory for each GPU"},
    {"mincpus", 0, "N", "the least CPUs on each node"},
    {"nodelist", 'w', "HOSTS", "nodes that the job must have"},
    {"nodes", 'N', "N[-MAX]", "nodes: the fewest that hold the tasks"},
    {"ntasks", 'n', "N", "tasks"},
    {"ntasks-per-gpu", 0, "N", "tasks for each GPU"},
    {"ntasks-per-node", 0, "N", "tasks on each node"},
    {"open-mode", 0, "MODE", "append to the output files, or truncate them"},
    {"output", 'o', "PATTERN", "the file for stdout, and for stderr without --error"},
    {"overcommit", 'O', "", "let a node's tasks share the CPUs of one"},
    {"partition", 'p', "QUEUES", "the queue, or the first of several that fits"},
    {"quiet", 'Q', "", "print nothing on success"},
    {"signal", 0, "[B:]SIG[@S]", "a signal S seconds before the time limit"},
    {"time", 't', "TIME", "time limit: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S"},
    {"tres-per-task", 0, "LIST", "for each task: cpu=N, gres/gpu:N"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("usage", "help"),
    alias("tasks-per-node", "ntasks-per-node"),
    alias("ntasks-per-tres", "ntasks-per-gpu"),
    alias("cluster", "clusters"),
    ignored("acctg-freq", "X"),
    ignored("bb", "X"),
    ignored("bbf", "X"),
    ignored("cluster-constraint", "X"),
    ignored("clusters", "X", 'M'),
    ignored("contiguous"),
    ignored("core-spec", "X", 'S'),
    ignored("cores-per-socket", "X"),
    ignored("cpu-freq", "X"),
    ignored("deadline", "X"),
    ignored("delay-boot", "X"),
    ignored("extra", "X"),
    ignored("extra-node-info", "X", 'B'),
    ignored("gpu-freq", "X"),
    ignored("gres-flags", "X"),
    ignored("hint", "X"),
    ignored("kill-on-invalid-dep", "X"),
    ignored("licenses", "X", 'L'),
    ignored("mail-type", "X"),
    ignored("mail-user", "X"),
    ignored("mcs-label", "X"),
    ignored("mem-bind", "X"),
    ignored("network", "X"),
    ignored("nice", "[X]"),
    ignored("no-kill", "[X]", 'k'),
    ignored("ntasks-per-core", "X"),
    ignored("ntasks-per-socket", "X"),
    ignored("oversubscribe", "", 's'),
    ignored("power", "X"),
    ignored("prefer", "X"),
    ignored("priority", "X"),
    ignored("profile", "X"),
    ignored("propagate", "[X]"),
    ignored("qos", "X", 'q'),
    ignored("reboot"),
    ignored("reservation", "X"),
    ignored("segment", "X"),
    ignored("sockets-per-node", "X"),
    ignored("spread-job"),
    ignored("switches", "X"),
    ignored("thread-spec", "X"),
    ignored("threads-per-core", "X"),
    ignored("time-min", "X"),
    ignored("tmp", "X"),
    ignored("tres-bind", "X"),
    ignored("use-min-nodes"),
    ignored("verbose", "", 'v'),
    ignored("wait-all-nodes", "X"),
    ignored("wckey", "X"),
    // From sites' plug-ins.
    ignored("container", "X"),
    ignored("container-image", "X"),
    ignored("container-mounts", "X"),
    ignored("container-name", "X"),
    ignored("container-workdir", "X"),
    ignored("ear", "X"),
    ignored("image", "X"),
    ignored("module", "X"),
    ignored("uenv", "X"),
    ignored("view", "X"),
    ignored("volume", "X"),
    refused("export-file", "X", "list the variables with --export"),
    refused("gid", "X", "submit the job as that group"),
    refused("nodefile", "X", "list the nodes with --nodelist", 'F'),
    refused("uid", "X", "submit the job as that user"),
});

constexpr auto kBatchOptions = std::to_array<Option>({
    {"array", 'a', "INDICES", "an array: 0-9, 1,5,7, 1-99:2, 1-99%4"},
    {"get-user-env", 0, "[MODE]", "run the login shell's start-up files first"},
    {"ignore-pbs", 0, "", "do not read #PBS and #BSUB lines"},
    {"no-requeue", 0, "", "fail if a node of the job dies"},
    {"requeue", 0, "", "run it again if one does"},
    {"parsable", 0, "", "print only the job's id"},
    {"wait", 'W', "", "wait for the job, and exit with its code"},
    {"wrap", 0, "COMMAND", "run this line of sh in place of a script"},
    refused("test-only", "", "'berth inspect SCRIPT' shows what a script asks for"),
});

constexpr Option kImmediate{"immediate", 'I', "[SECONDS]", "give up if it cannot start that soon"};
constexpr Option kX11{"x11", 0, "[NODES]", "forward the X display"};

constexpr auto kStepOptions = std::to_array<Option>({
    {"exact", 0, "", "keep the tasks to the step's own CPUs"},
    kImmediate,
    {"jobid", 0, "JOB", "run the step in this job of yours"},
    {"kill-on-bad-exit", 'K', "[0|1]", "end every task when one fails"},
    {"label", 'l', "", "start each line of output with its task's number"},
    {"mpi", 0, "pmix|none|list", "how MPI programs find each other"},
    {"overlap", 0, "", "share CPUs and GPUs with other steps"},
    {"preserve-env", 'E', "", "leave the job's counts of tasks and nodes in the environment"},
    {"pty", 0, "", "give the first task a terminal"},
    {"relative", 'r', "N", "skip the job's first N nodes"},
    {"unbuffered", 'u', "", "pass output on at once, and not line by line"},
    {"wait", 'W', "SECONDS", "end the other tasks this long after the first"},
    {"whole", 0, "", "hold all the job's CPUs on the step's nodes"},
    kX11,
    alias("cpu_bind", "cpu-bind"),
    ignored("accel-bind", "X"),
    ignored("cpu-bind", "X"),
    ignored("disable-status", "", 'X'),
    ignored("interactive"),
    ignored("quit-on-interrupt"),
    ignored("resv-ports", "[X]"),
    ignored("slurmd-debug", "X"),
    refused("bcast", "[X]", "keep the program in a folder that the nodes share"),
    refused("epilog", "X", "run it after srun"),
    refused("prolog", "X", "run it before srun"),
    refused("task-epilog", "X", "have srun start a script that runs it"),
    refused("task-prolog", "X", "have srun start a script that runs it"),
    refused("test-only", "", "leave it out, and add --immediate"),
    refused("multi-prog", "", "choose the program from $SLURM_PROCID in a script"),
});

constexpr auto kAllocationOptions = std::to_array<Option>({
    kImmediate,
    {"kill-command", 'K', "[SIGNAL]", "signal the command if the job is ended"},
    {"no-shell", 0, "", "return once the job runs, and leave it until it is cancelled"},
    kX11,
    ignored("bell"),
    ignored("no-bell"),
});

}  // namespace

const Grammar& sbatch_grammar() {
    static constexpr Grammar kGrammar{
        .command = "sbatch",
        .operands = "[SCRIPT [ARGUMENT...]]",
        .summary = "Queue a Slurm script on berth. Without SCRIPT, read it from standard input.",
        .options = kBatchOptions,
        .shared_options = kJobOptions,
        .operands_end_options = true,
        .examples =
            "sbatch train.sh\n"
            "sbatch --gres=gpu:1 --time=30 --wrap 'python train.py'",
    };
    return kGrammar;
}

const Grammar& srun_grammar() {
    static constexpr Grammar kGrammar{
        .command = "srun",
        .operands = "PROGRAM [ARGUMENT...]",
        .summary = "Run a program's tasks on the nodes of a job. Outside a job, queue one first.",
        .options = kStepOptions,
        .shared_options = kJobOptions,
        .operands_end_options = true,
        .examples =
            "srun --gres=gpu:1 --pty bash\n"
            "srun -N 2 -n 4 --label ./worker\n"
            "srun --mpi=pmix ./allreduce",
    };
    return kGrammar;
}

const Grammar& salloc_grammar() {
    static constexpr Grammar kGrammar{
        .command = "salloc",
        .operands = "[COMMAND [ARGUMENT...]]",
        .summary = "Hold a job while a command runs here, or while a shell runs on its first node.",
        .options = kAllocationOptions,
        .shared_options = kJobOptions,
        .operands_end_options = true,
        .examples = "salloc --gres=gpu:1 --time=30\nsalloc -N 2 mpirun ./allreduce",
    };
    return kGrammar;
}

}  // namespace berth::slurm
