// Copies a file to a job's nodes, for sbcast and srun --bcast. The bytes travel as the input of a
// task on each node, so they need neither a shared file system nor the controller.
#pragma once

#include <map>

#include "steps/client/job_connection.h"

namespace berth::cli {

struct Broadcast {
    std::string source;
    std::map<std::size_t, std::string> destinations;  // by the node's position in the job
    bool replaces = false;
    bool keeps_times = false;
    bool sends_libraries = false;
    std::optional<std::string> excluded_folders;  // as typed; by default, the system's own
};

// Where the libraries of a program go.
inline std::string library_folder_of(const std::string& destination) {
    return destination + "_libs";
}

// Fails unless every node has the file. `command` starts each node's message.
void broadcast(const steps::JobConnection& job, const Broadcast& request,
               const std::string& command);

}  // namespace berth::cli
