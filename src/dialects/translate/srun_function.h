// The shell function that stands in for srun under PBS and LSF. Each of srun's options is carried
// by the function, or is reported as lost. If a task would run in another place or another image
// without a lost option, the function also refuses that call when the job runs.
#pragma once

#include "dialects/translate/prologue.h"
#include "model/finding.h"

namespace berth::translation {

std::string srun_function(const Context& context);
// A shell pattern for srun's options that take the next word as their value.
std::string srun_options_with_value(std::string_view body);
// The images that the script's calls of srun name outright, without a variable.
Strings images_in_srun_calls(std::string_view body, const std::string& folder);
// What the script's calls of srun ask for and the function does not do, each with its line.
Findings lost_srun_options(const Context& context);

}  // namespace berth::translation
