// The promises that are checked when a history is over, from the disk alone.
#pragma once

#include <map>

#include "controller/store/store.h"
#include "protocol/messages/requests.h"

namespace berth::faults {

// A command, which sends its request again until it has an answer.
struct Command {
    Request request;
    bool is_in_hand = false;  // the controller has carried it out, and owes the answer
    JobId job = 0;
    bool is_answered = false;
};

// How often each task's script has started.
using Starts = std::map<std::string, int>;

void audit(Store& store, const std::vector<Command>& commands, const Starts& starts);

}  // namespace berth::faults
