// Rewrites a script for another scheduler. docs/translate.md says what is carried, and how.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dialects/common/draft.h"

namespace berth {

struct Goal {
    Dialect dialect = Dialect::slurm;
    // The rest is for a script that berth submits itself.
    bool is_followed = false;     // berth reads the job's output, so it must be written as it comes
    std::string own_output;       // the start of the output files' names, if the script names none
    Environment defaults;         // the site's variables
    Strings container_command;    // empty for Apptainer's
    std::vector<JobId> arrays;    // the jobs in its dependency that are arrays
    bool has_pyxis = false;       // so Slurm itself can run what --container-image names
    Strings container_variables;  // translate() fills these in: NAME=VALUE, for Apptainer
};

struct TranslatedScript {
    std::string text;
    Findings findings;   // in place of the draft's
    Streams logs;        // as log_patterns() gives them
    IndexSet array;      // the indices as the scheduler has them
    Strings outranking;  // variables that would win over the new directives
};

// `draft` was read from `script` at `origin`, and may have been changed since. A script that is in
// that dialect already keeps every line that those changes leave alone.
TranslatedScript translate(const Script& script, const Origin& origin, const Draft& draft,
                           const Goal& goal);

// The job's options that no directive can say, so that they need a wrapper around the script.
Strings wrapper_options(const JobSpec& spec);

// PBS and LSF accept a folder as the output's path. Ends each path that is a folder with a slash.
void mark_log_folders(JobSpec& spec, Dialect to,
                      const std::function<bool(const std::string&)>& is_folder);

// The resources, time, name, queue and account, as options of that scheduler's commands.
Strings session_arguments(const JobSpec& spec, Dialect dialect);

// Where a job of any dialect writes, as absolute patterns of Slurm's. Joined streams have no
// `error`.
Streams log_patterns(const JobSpec& spec);

}  // namespace berth
