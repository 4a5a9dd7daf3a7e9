// Wording that the checks' and the diagnoses' fixes share.
#pragma once

#include <string>

#include "base/text.h"

namespace berth::checks {

// A fix that runs a command on a node has "{queue}" after berth run's other options. This puts the
// job's first queue there, without which the command might get another kind of node.
inline std::string with_queue_option(std::string_view fix, std::string_view queues) {
    const std::string option =
        queues.empty() ? "" : " --queue " + shell_quoted(cut(queues, ',').before);
    return replaced(fix, "{queue}", option);
}

}  // namespace berth::checks
