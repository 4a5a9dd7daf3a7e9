// Why a job died, from how it ended and the end of its log. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/job.h"

namespace berth::checks {

struct Diagnosis {
    std::string cause;  // a name for programs, such as "wrong-architecture"
    std::string message;
    std::string fix;
    std::string evidence;  // the log's line that shows the cause, if one does
};

// Empty if the job succeeded, or nothing is recognised.
std::optional<Diagnosis> diagnose(const JobView& view, std::string_view log);

}  // namespace berth::checks
