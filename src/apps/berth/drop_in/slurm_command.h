// What the stand-ins for Slurm's commands share.
#pragma once

#include "apps/berth/drop_in/drop_in.h"

namespace berth::cli {

// For a command that lists or controls. `body` gets the command line with what the command's
// variables add, and is not run if that names only other clusters.
int run_slurm_command(const DropIn& command, const Strings& arguments,
                      const std::function<int(const CommandLine&, BerthCluster&)>& body);
DropIn slurm_lister(const Grammar& grammar);
// SLURM_EXIT_ERROR may choose the code, and SLURM_EXIT_IMMEDIATE that for what --immediate gave up.
int failure_code_for(const Error& error, int usual);
// For sbatch and salloc.
DropIn slurm_submitter(const Grammar& grammar);

// Fails if --json names a shape that berth does not print.
bool wants_json(const Settings& settings);
// Prints Slurm's JSON for a list of items that are JSON already.
void print_json_list(const std::string& key, const Strings& items, const Viewpoint& from);

// If `program` is one of Slurm's commands that berth lacks, this fails and says what to use.
void refuse_missing_slurm_command(std::string_view program);

}  // namespace berth::cli
