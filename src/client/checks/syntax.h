// Asks bash whether it can parse a script. With -n, bash runs none of it.
#pragma once

#include <optional>

#include "client/checks/shell_reader.h"
#include "model/finding.h"
#include "model/job_spec.h"

namespace berth::checks {

// A syntax-error finding, or a not-checked one if bash gives no verdict. `read` is the same script.
std::optional<Finding> check_syntax(const std::string& script, const ShellText& read,
                                    const Program& program, const Environment& environment);

// What bash -n has printed, and its exit code, as a finding.
std::optional<Finding> finding_from_bash(std::string_view printed, int code);

}  // namespace berth::checks
