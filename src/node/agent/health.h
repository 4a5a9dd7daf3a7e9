// Runs the site's health check now and then, in a child, so that the agent never waits for it.
#pragma once

#include <functional>
#include <string>

#include "model/site.h"
#include "os/clock.h"
#include "protocol/loop/loop.h"

namespace berth::node {

class HealthCheck {
public:
    // `on_result` gets the problem, or nothing.
    HealthCheck(std::string node, Loop& loop, std::function<void(std::string)> on_result)
        : node_(std::move(node)), loop_(loop), on_result_(std::move(on_result)) {}

    void configure(const Hooks& hooks);
    void tick();

private:
    std::string node_;
    Loop& loop_;
    std::function<void(std::string)> on_result_;
    Hooks hooks_;
    Deadline due_{Millis{0}};
    bool running_ = false;
};

}  // namespace berth::node
