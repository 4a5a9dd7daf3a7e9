// A step: tasks that are started together inside a running job. Every terminal, srun and remote
// shell is one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/time.h"
#include "model/job_spec.h"

namespace berth {

enum class Distribution : std::uint8_t { block, cyclic };

// What a step asks of its job. A count of 0 leaves the choice open.
struct StepNeeds {
    std::string name;  // shown to the steps that must wait for this step
    int tasks = 0;
    int tasks_per_node = 0;
    int nodes = 0;
    Strings hosts;
    Strings excluded_hosts;
    Distribution distribution = Distribution::block;
    int cpus_per_task = 1;
    bool whole_nodes = false;  // the step holds all the job's CPUs on its nodes
    bool overcommit = false;   // its tasks may outnumber the CPUs
    int gpus = 0;
    int gpus_per_node = 0;
    int gpus_per_task = 0;
    bool all_gpus = false;    // all the GPUs that the job has on the step's nodes
    Mib memory_per_node = 0;  // these two count only in a job that has asked for memory
    Mib memory_per_cpu = 0;
    bool overlap = false;       // the step holds nothing, and waits for nothing
    std::optional<int> parent;  // the enclosing step, whose CPUs and GPUs this step may use
    Strings task_hosts;         // each task's node, by rank, if the user has chosen them
};

// A step's part of one node. CPUs and GPUs are positions in the job's allocation there.
struct StepShare {
    std::size_t part = 0;
    std::vector<int> ranks;
    std::vector<int> cpus;
    std::vector<int> gpus;
    Mib memory = 0;
};

struct Grant {
    int step = 0;
    std::vector<StepShare> nodes;
    bool repeated = false;  // an earlier client of the same session had this grant
};

struct Task {
    int rank = 0;
    Environment variables;
    bool all_gpus = true;
    std::vector<int> gpus;  // otherwise, positions in the job's allocation on the node
    bool takes_input = false;
    // Files on the task's node, in place of the client's streams.
    std::string input;
    std::string output;
    std::string error;
    Strings arguments;         // a command of its own, in place of the step's
    std::vector<int> threads;  // the kernel's numbers of the CPUs to bind it to
};

struct WindowSize {
    int rows = 0;
    int columns = 0;
};

struct TerminalSettings {
    WindowSize size;
    // From termios: the four sets of flags, and then the control characters.
    std::vector<unsigned> modes;
};

// The ranks on each of a step's nodes, for PMI and PMIx.
struct MpiNode {
    std::string name;
    std::vector<int> ranks;
};

struct MpiLayout {
    std::string name;
    std::vector<MpiNode> nodes;
    std::size_t node = 0;           // this node's position in `nodes`
    bool with_pmi = false;          // serve PMI-1 and PMI-2, beside PMIx
    bool pmix_is_optional = false;  // start the step even if the node has no PMIx server
};

// What one node is to run for a step.
struct NodeWork {
    std::size_t part = 0;
    Program program;  // `arguments` is the whole command; with none, it is the owner's shell
    Environment environment;
    std::vector<Task> tasks;
    std::vector<int> cpus;  // to keep the tasks to, if the job is confined
    bool append = false;
    int label_width = 0;       // of the rank that starts each line; 0 for none
    bool whole_lines = false;  // so that the lines of several tasks do not run into each other
    // As under ssh: signals for steps do not reach the shell, and what the shell leaves running
    // stays in the job.
    bool remote_shell = false;
    std::string pid_variable;
    // Begins the message of a task that cannot start. Such a task exits with errno.
    std::string cannot_run;
    std::optional<MpiLayout> mpi;
    std::optional<int> number;  // of the step, by which sattach finds it
    // Programs that run before and after each task.
    std::string task_prolog;
    std::string task_epilog;
    bool waits_for_children = false;  // a task lasts until every process that it started has ended
    bool failure_ends_wait = false;   // unless its first process has failed
    // The task is the sshd of `berth ssh`. Its input counts as activity, and it runs outside the
    // job's container, which its sessions then enter.
    bool serves_ssh = false;
};

// A whole step, as a dialect has planned it.
struct StepPlan {
    std::vector<NodeWork> nodes;
    bool terminal = false;  // for the first task
    bool display = false;
    // Files that the client opens, in place of its own streams.
    std::string input;
    std::string output;
    std::string error;
    bool append = false;
    bool end_on_failure = false;
    std::optional<Seconds> time_limit;
    std::optional<Seconds> wait_after_first;  // for the other tasks, once one has ended
    bool interrupt_kills = false;             // the first Ctrl-C kills the tasks
    std::vector<int> ignored_signals;         // the client neither obeys these nor passes them on
};

}  // namespace berth
