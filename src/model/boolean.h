// Parses "a && (b || !c)". One & or | does as well as two, as in Slurm's constraints.
#pragma once

#include <string>
#include <string_view>

#include "model/expression.h"

namespace berth {

// Leaves are the trimmed text between operators, and may end in a call such as "done(a && b)".
Expression<std::string> parse_boolean(std::string_view text);

}  // namespace berth
