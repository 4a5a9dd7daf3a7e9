// Hands a script or a job to its own dialect. This is the only place that knows all four.
#pragma once

#include <string>
#include <string_view>

#include "dialects/common/dialect.h"
#include "dialects/common/runtime.h"

namespace berth {

// At submission.

const Conventions& conventions_of(Dialect dialect);
Dialect parse_dialect(std::string_view name);
// The dialect with the most directives in the script, or berth's own if there are none.
Dialect detect_dialect(const Script& script);

// `command_line` is in the dialect's grammar. A failure names the script and the line.
Draft draft_job(Dialect dialect, const Script& script, const Settings& command_line,
                const Origin& origin);
Draft draft_job(Dialect dialect, const Script& script, const Origin& origin);

// On a node.

Runtime render_runtime(const Launch& launch, const Surroundings& surroundings);
// The line that the scheduler adds to the stderr of a job that it ends; may be empty.
std::string ending_notice(const JobView& view, Cause cause, Instant now);

// The summary that ends a finished job's output, where its scheduler writes one.
std::string job_report(const JobView& view, std::string_view cluster, std::string_view script);

// In a listing.

// The files that the job has, or will have. None for someone else's job.
Logs expected_logs(const JobView& view, std::string_view cluster);

}  // namespace berth
