// Runs a node's checks in child processes, so that the agent never waits for one.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "node/supervisor/node_checks.h"
#include "protocol/loop/loop.h"

namespace berth::node {

class CheckRunner {
public:
    // It gets the problem, or nothing.
    using OnResult = std::function<void(const NodeCheck&, const std::string& problem)>;

    CheckRunner(Loop& loop, OnResult on_result) : loop_(loop), on_result_(std::move(on_result)) {}

    // Calls `on_result` once, and never before this has returned.
    void start(const NodeCheck& check, const CheckContext& context);

private:
    void start_now(const NodeCheck& check, CheckContext context);

    Loop& loop_;
    OnResult on_result_;
    // The checks that have hung, and whose helpers have outlived SIGKILL so far.
    std::vector<NodeCheck> stuck_;
};

}  // namespace berth::node
