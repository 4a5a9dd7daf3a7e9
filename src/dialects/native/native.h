// berth's own dialect: commands, and scripts without directives. Its options also override
// what a script in any other dialect asks for.
#pragma once

#include <functional>
#include <span>

#include "dialects/common/dialect.h"
#include "dialects/common/runtime.h"
#include "protocol/messages/requests.h"

namespace berth::native {

const Conventions& conventions();
std::span<const Option> job_options();
std::span<const Option> session_options();
// The grammar of `options` must have job_options() or session_options() as its own.
void apply_overrides(const Settings& options, Draft& draft);
Runtime runtime(const Launch& launch);

// `berth change`. `find_job` is called only if the change depends on the job as it is now.
std::span<const Option> change_options();
JobChange job_change(const Settings& options, const std::function<JobView()>& find_job);

}  // namespace berth::native
