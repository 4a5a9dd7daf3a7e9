// Runs one of berthd's helper modes and waits for its Reply, without blocking the loop.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "config/layout/layout.h"
#include "protocol/loop/loop.h"

namespace berth::controller {

struct HelperCall {
    std::string subject;  // for messages: "the delivery"
    Strings words;        // the mode and its operands
    std::string message;  // sent to the helper's standard input, unless it is empty
    Seconds timeout{0};
    // Is called once, in a later event. A helper that was killed or took too long has the failure
    // Code::try_again.
    std::function<void(const std::optional<Error>& failure)> on_result;
};

// The result expires once the helper's process has gone. That may be long after its timeout, since
// a hung file system can keep a process from dying.
std::weak_ptr<void> run_helper(const Home& home, Loop& loop, HelperCall call);

}  // namespace berth::controller
