// Findings as people read them, laid out like a compiler's warnings.
#pragma once

#include <string>
#include <string_view>

#include "model/finding.h"
#include "os/diagnostic.h"

namespace berth::views {

// `file` is the script that the findings' line numbers refer to.
std::string render_findings(const Findings& findings, std::string_view file, Palette palette);
// What the checks could not see, a line each.
std::string render_unchecked(const Findings& unchecked, std::string_view file);

}  // namespace berth::views
