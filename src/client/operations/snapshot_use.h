// Finds what in a script would not work as its author expects in a snapshot's working copy. It goes
// by the text alone, since the files may be at another site.
#pragma once

#include <string>

#include "dialects/common/draft.h"

namespace berth::operations {

struct WorkingCopy {
    std::string project;
    std::string home;
    bool is_beside_project = true;
    Strings linked_folders;  // the names of those in the job's own folder that are symbolic links
    Strings frozen_names;    // of the files and folders at the project's top
    std::string project_as_typed;
};

// All the findings are errors.
Findings check_snapshot_use(const Script& script, const JobSpec& spec, const WorkingCopy& copy);

}  // namespace berth::operations
