// PBS and LSF refuse a job that names a resource which the site lacks. berth runs the job without
// it, so that another site's script works, and has to say so.
#pragma once

#include "model/finding.h"

namespace berth::cli {

// A terminal has been shown every finding already. This writes those about dropped names to any
// other stderr, unless that is also stdout: Nextflow takes the two together for the job's id.
void warn_of_dropped_names(Findings findings, const std::string& file);

}  // namespace berth::cli
