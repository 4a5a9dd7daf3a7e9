// The options that berth adds to every dialect. Each can be given to berth's own commands, or on a
// line such as "# berth: if-hung restart" in a script for Slurm, PBS or LSF.
#pragma once

#include <string_view>

#include "dialects/common/draft.h"

namespace berth::native {

// Whether a "# berth:" line may give the job option of this name.
bool is_feature(std::string_view option);
// `options` are a script's lines, or a command line. An interactive job's grammar lacks most of the
// features.
void apply_features(const Settings& options, Draft& draft);

}  // namespace berth::native
