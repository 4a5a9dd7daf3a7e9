// The first stage of a submission: from a script and options to a draft of the request.
#pragma once

#include <string>

#include "dialects/common/draft.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// This process's host, folder, environment and limits. In a job's working copy of its snapshot, the
// folder is the project's own.
Origin current_origin();
std::string own_user_name();

// If there is no such file, the refusal suggests a file with a similar name.
Script read_script_file(const std::string& path);

// For berth's own commands, which take a script in any dialect, and options that override it.
Draft draft_for_berth(const Settings& options, const Script& script, const LsfHabits& habits);
Draft draft_for_berth(const Settings& options, const Script& script, const Origin& origin);

}  // namespace berth::operations
