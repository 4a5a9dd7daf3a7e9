// Reads and validates a site file.
#pragma once

#include <string>
#include <string_view>

#include "model/site.h"

namespace berth {

// A failure names `file`, the line and a fix. `host` is this machine, which "localhost" stands
// for and which is the one node of a file that declares none.
Site parse_site(std::string_view bytes, std::string_view file, const std::string& host);
// The site of a machine that has no file.
Site detected_site(const std::string& host);

}  // namespace berth
