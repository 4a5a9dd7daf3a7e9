// How each dialect says things, for advice and for examples.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/job_spec.h"

namespace berth {

std::string_view submit_folder_variable(Dialect dialect);
// What stands for an array's index in a file's name.
std::string_view index_pattern(Dialect dialect);
std::string_view one_node_option(Dialect dialect);
// The scheduler that sets a variable such as SLURM_JOB_ID.
std::optional<Dialect> dialect_of_variable(std::string_view name);

struct Example {
    std::string queue;
    std::string account;
    Seconds time{0};
    int cpus = 1;
    int gpus = 0;
    Mib memory = 0;
};

// A whole script. `memory_per_slot` is how the site reads LSF's rusage[].
std::string example_script(Dialect dialect, const Example& example, bool memory_per_slot);
std::string example_shell(Dialect dialect, const Example& example, bool memory_per_slot);
std::string_view submit_command(Dialect dialect);

}  // namespace berth
