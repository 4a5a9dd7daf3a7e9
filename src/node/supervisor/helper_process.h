// Runs work that may hang, such as a look-up or a call to a file system, in a process of its own.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/time.h"

namespace berth::node {

// The work calls this before each step that may hang, with the time that the step may take.
using BeginStep = std::function<void(const std::string& step, Millis timeout)>;

struct HelperResult {
    std::string value;           // what the work returned
    std::optional<Error> error;  // what it failed with, or Code::unreachable if it hung
    std::string last_step;

    // The value. Fails with the error, if there is one.
    const std::string& get() const;
};

// Waits until the work is done, or a step has outlasted its time. The helper is then sent
// SIGKILL, which it may outlive. A step is named as the subject of
// "does not answer". The helper keeps the descriptor `kept` open. Fails if no process can be made.
HelperResult run_in_helper(const std::function<std::string(const BeginStep&)>& work, int kept = -1);

}  // namespace berth::node
