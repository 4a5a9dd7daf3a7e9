// The bash scripts in files/, compiled in. They do the work that must be the same on berth's own
// nodes and on a Slurm cluster's, where nothing of berth is installed.
#pragma once

#include <string_view>

#include "base/text.h"
#include "model/job_spec.h"

namespace berth {

// By its file's name, such as "health_check.sh".
std::string_view job_script(std::string_view name);
// Without its #! line, for a file that is a part of a longer script.
std::string_view job_script_body(std::string_view name);

// Put before a program's words, these run it in the job's snapshot. The job's id goes between.
Strings snapshot_start_words(const Snapshot& snapshot);
// Followed by the job's id, these move the job's files from its working copy into the project.
Strings snapshot_finish_words(const Snapshot& snapshot);
// Put before a program's words, these run the check beside it.
Strings health_check_words(const ServiceCheck& check);

}  // namespace berth
