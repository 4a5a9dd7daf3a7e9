// --container, and Pyxis's options for an image, as berth's own commands and lines take them.
#pragma once

#include "dialects/common/draft.h"

namespace berth::native {

void apply_container_options(const Settings& options, Draft& draft);

}  // namespace berth::native
