// The "# berth:" lines of a script in any dialect. A line has one of two forms:
//
//   # berth: NAME [VALUE]
//   # berth: --NAME [VALUE] --NAME=VALUE ...
//
// features.h says which names count. A line that starts with any other word is left alone.
#pragma once

#include "dialects/common/draft.h"

namespace berth::native {

void read_own_lines(const Script& script, Draft& draft);

}  // namespace berth::native
