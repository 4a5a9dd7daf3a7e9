// A site file may include others. They are put after its own text, each below a comment that names
// it, so that the site is still one text to send, store and back up.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace berth {

// The file, and after it the files that it includes.
std::string read_site_file(const std::string& path);
bool has_includes_in_place(std::string_view text);
// Like locate(), for an error in such a text: it names the included file, and the line there.
void locate_among_includes(Error& error, std::string_view file, std::string_view text);

}  // namespace berth
