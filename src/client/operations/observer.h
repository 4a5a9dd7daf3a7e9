// How an operation tells its caller what is happening before it returns. Operations print nothing.
#pragma once

#include <functional>
#include <string>

#include "model/finding.h"

namespace berth::operations {

struct Observer {
    // A slow step begins, such as copying a folder to a site.
    std::function<void(const std::string& text)> on_progress = [](const std::string&) {};
    // A check is about to refuse the job, and these are the script's other findings.
    std::function<void(const Findings& others)> on_refusal = [](const Findings&) {};
    // The job is about to go to a foreign site, with these findings.
    std::function<void(const Findings& findings)> on_sending = [](const Findings&) {};
    // The job is queued, but something else has gone wrong that the user must put right.
    std::function<void(const std::string& text)> on_warning = [](const std::string&) {};
};

}  // namespace berth::operations
