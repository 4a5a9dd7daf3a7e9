// The sizes of process limits, which unlike memory requests are not rounded to a MiB.
#pragma once

#include "base/units.h"
#include "model/job_spec.h"

namespace berth {

// "10kb", "2G", or a bare number in `bare`.
std::int64_t parse_bytes(std::string_view text, SizeUnit bare);
// The submitter's limits that are worth passing on.
ProcessLimits finite_among(ProcessLimits limits);

}  // namespace berth
