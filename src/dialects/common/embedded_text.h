// Finds the lines of a shell script that are data and not commands. A script that submits another
// job holds that job's directives in such lines.
#pragma once

#include <set>
#include <string_view>

namespace berth {

// The numbers, from 1, of the lines that are in a here-document or start inside quotes.
std::set<int> embedded_lines(std::string_view script);

}  // namespace berth
