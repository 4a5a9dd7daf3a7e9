// Wording that the checks' and the diagnoses' fixes share.
#pragma once

#include <string>

#include "base/text.h"

namespace berth::checks {

// Without the job's own queue, a "berth run" in the fix may get another kind of node.
inline std::string on_queue(std::string fix, std::string_view queues) {
    const std::size_t start = fix.find("berth run");
    if (start == std::string::npos || queues.empty()) return fix;
    const std::size_t end = fix.find(" -- ", start);
    return fix.insert(end == std::string::npos ? fix.size() : end,
                      " --queue " + shell_quoted(cut(queues, ',').before));
}

}  // namespace berth::checks
