// Reads another scheduler's cluster, for `berth site import` to write a site file from.
#pragma once

#include <string>

#include "client/remote/import.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// `source` is "slurm", "pbs", "lsf" or the path of a slurm.conf. If it is empty, the scheduler is
// that of --site, or else the one on PATH.
remote::Import import_site(const Settings& settings, const std::string& source);

}  // namespace berth::operations
