// What a placed job finds when it starts, in its own dialect: variables, files and streams.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "protocol/messages/orders.h"

namespace berth {

// What only the node knows.
struct Surroundings {
    std::string job_folder;     // private to the job; removed when it ends
    std::string tmp_folder;     // likewise
    std::string output_folder;  // for output that the dialect gives no file
    std::string drop_ins;
    pid_t script_pid = 0;
    int head_port = 0;                // known on the first node
    bool sees_only_its_gpus = false;  // so CUDA numbers them from 0
};

struct Destination {
    std::string path;  // absolute
    std::string name;  // of the file to make in `path`, should that be a folder
};

struct Runtime {
    Environment variables;
    Environment of_node;                       // variables that differ from node to node
    Environment defaults;                      // variables that the user may have set otherwise
    std::map<std::string, std::string> files;  // to write first, by absolute path
    std::string folder;
    std::string input;
    Destination output;
    Destination error;                    // without a path, it shares the output's file
    std::vector<FileTransfer> transfers;  // with their patterns expanded, and local paths absolute
    std::string wait_status_variable;     // tells the post-command how the script ended
    Strings private_folders;              // to make before the job starts
};

Placeholders placeholders_of(const Launch& launch);
// Whether the words of a #! line name sh, bash or another Bourne shell.
bool is_bourne_shell(const Strings& interpreter);
// The runtime's three kinds of variable together, for a job that was submitted with `given`.
Environment job_variables(const Runtime& runtime, const Environment& given);
// The words that run the script, in a job that has this environment. An empty first word stands for
// the login shell.
Strings script_command(const Program& program, const Environment& environment);
// For the dialects' own use.

// A host's name once for each task on it, each followed by `separator`.
std::string host_per_task(const Allocation& allocation, char separator);
// The PCI-order indices of the GPUs, as "0,1".
std::string gpu_indices(const NodeAllocation& node_allocation);

}  // namespace berth
