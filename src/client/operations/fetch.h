// Brings a job's files back from a site behind ssh.
#pragma once

#include <string>

#include "dialects/options/settings.h"
#include "model/job_ref.h"

namespace berth::operations {

struct Fetched {
    std::string folder;  // where the files now are
    bool only_logs = false;
    bool job_has_finished = false;
};

// `paths` are relative to the job's folder. With none, it fetches that whole folder and the logs.
// `settings` are those of `berth fetch`.
Fetched fetch(const JobRef& job, const Strings& paths, const Settings& settings);

}  // namespace berth::operations
