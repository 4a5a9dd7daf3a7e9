// Tests whether this node has what jobs need. The supervisor does so around a launch, and the agent
// repeats a check that failed until it passes.
//
// Whatever may hang runs in a helper process. A file system has the site's contact_timeout to
// answer, and the name service has half a minute.
#pragma once

#include <string>

#include "node/supervisor/helper_process.h"
#include "protocol/messages/orders.h"

namespace berth::node {

constexpr Seconds kNameServiceTimeout{30};
constexpr const char* kNameServiceStep = "the name service";

struct CheckContext {
    std::string spool;
    NodeRules rules;
    Confinement confinement;
    int kept_descriptor = -1;  // for run_in_helper()
};

// The error says what is wrong. It has Code::denied if the node lacks the thing, and another code
// if the node could not find out. Fails if no process can be made.
HelperResult run_check(const NodeCheck& check, const CheckContext& context);

// Asks the name service from a helper process. Fails if it gives no answer.
std::string home_of(const User& user);

// The fault of a node that could not do its own part of the launch.
LaunchFault own_fault(const Launch& launch, std::string problem);

}  // namespace berth::node
