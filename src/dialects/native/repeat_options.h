// --retry, --continue, --service and the options that go with them.
#pragma once

#include "dialects/options/settings.h"
#include "model/job_spec.h"

namespace berth::native {

// Changes only what `options` name, so a command line can add to a script's lines.
void apply_repeat_options(const Settings& options, JobSpec& spec);

}  // namespace berth::native
