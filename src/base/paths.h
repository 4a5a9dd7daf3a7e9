// Paths as text. Nothing here looks at a file system.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// `path` if it is absolute, and otherwise `path` inside `folder`.
std::string resolve_path(std::string_view folder, std::string_view path);
// The same with a user's home as the folder, for which a leading "~" stands too.
std::string resolve_in_home(std::string_view home, std::string_view path);
std::string parent_of(std::string_view path);
std::string base_name(std::string_view path);
// Compares the names only, and follows no link. A folder is inside itself.
bool is_inside(std::string_view path, std::string_view folder);

}  // namespace berth
