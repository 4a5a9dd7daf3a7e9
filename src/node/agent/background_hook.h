// Runs one of the site's hooks in a child, so that the agent never waits for it.
#pragma once

#include <functional>
#include <string>

#include "protocol/loop/loop.h"

namespace berth::node {

struct BackgroundHook {
    std::string kind;  // for messages
    std::string program;
    std::string node;
    Seconds timeout{0};
    // Gets what went wrong, or nothing. It is not called if the child is killed.
    std::function<void(std::string problem)> on_result;
    std::function<void()> on_end = [] {};
};

// Fails if no process can be made.
void start_in_background(Loop& loop, const BackgroundHook& hook);

}  // namespace berth::node
