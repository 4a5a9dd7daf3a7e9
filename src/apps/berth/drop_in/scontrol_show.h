// scontrol show.
#pragma once

#include "client/connection/cluster.h"
#include "dialects/options/settings.h"

namespace berth::cli {

// scontrol takes the start of a word, in any case, for the word.
bool abbreviates(std::string_view typed, std::string_view word);
// `words` are those after "show". Returns the exit code.
int scontrol_show(const Strings& words, const Settings& settings, BerthCluster& cluster);

}  // namespace berth::cli
