// Which of a node's checks to run, and when: those whose failure keeps the node out of service, and
// those that the controller has asked for. It has no clock, and counts the agent's ticks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/messages/orders.h"

namespace berth::node {

class CheckSchedule {
public:
    // Keeps the node out of service until the fault's check passes.
    void add_fault(const LaunchFault& fault);
    // Why the node can start no job. Empty if it can.
    std::string problem() const { return faults_.empty() ? "" : faults_.front().fault.problem; }

    // Returns whether the check is to be run now, as it is unless an answer is known or on its way.
    bool ask(const NodeCheck& check);
    std::vector<CheckAnswer> answers() const;

    // Call it every second or so. Returns the checks to run now.
    std::vector<NodeCheck> tick();
    // `problem` is empty if the check passed.
    void checked(const NodeCheck& check, const std::string& problem);

private:
    struct Fault {
        LaunchFault fault;
        int age = 0;
        bool is_being_checked = false;
    };
    struct Question {
        NodeCheck check;
        std::optional<bool> passed;
        int age = 0;  // of the answer
    };

    std::vector<Fault> faults_;
    std::vector<Question> questions_;
};

}  // namespace berth::node
