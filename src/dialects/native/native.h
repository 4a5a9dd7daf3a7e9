// berth's own dialect: commands, and scripts without directives. Its options also override
// what a script in any other dialect asks for.
#pragma once

#include <span>

#include "dialects/common/dialect.h"
#include "dialects/common/runtime.h"

namespace berth::native {

const Conventions& conventions();
std::span<const Option> job_options();
std::span<const Option> session_options();
// The grammar of `options` must have job_options() or session_options() as its own.
void apply_overrides(const Settings& options, Draft& draft);
Runtime runtime(const Launch& launch);

// Applies --cpus, --gpus and --mem.
void resize(const Settings& options, Resources& resources);

}  // namespace berth::native
