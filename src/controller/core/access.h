// Who may ask for what.
#pragma once

#include <string>

#include "controller/core/state.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

struct Caller {
    User user;
    People identities;  // the user's name, and each group's after an @
    std::string host;   // the node that vouches for the user; empty on the controller's own
};

// Every request passes through this. What depends on the job is left to the two below.
void authorise(const State& state, const Caller& caller, const Request& request);
bool is_operator(const State& state, const Caller& caller);
Error someone_elses(const JobRef& job, const User& owner);
// An operator's job is kept off the trusted hosts unless it came from one.
void keep_off_trusted_hosts(const State& state, const Caller& caller, Resources& resources);
// The running job that the caller may have a ticket for. That is never someone else's.
JobView job_to_enter(State& state, const Caller& caller, const JobRef& ref);
// Others see that a job is there and what it holds, but not what it runs or where it writes.
void hide_private_parts(const State& state, const Caller& caller, std::vector<JobView>& views);

// Of two hosts that a request has passed through, the one that bounds its rights.
std::string less_trusted(const State& state, const std::string& host, const std::string& other);

// Adds a line to the audit log.
void audit(State& state, const Caller& caller, std::string_view action);

}  // namespace berth::controller
