// What the site's submit hook is told of a request, and what its answer does to that request.
// docs/rules.md describes both. Running the hook is the server's job.
#pragma once

#include <optional>
#include <string_view>

#include "controller/core/access.h"
#include "controller/core/state.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

// Empty if the hook has no say in the request, or the site has no hook.
std::optional<HookCall> hook_call_for(State& state, const Caller& caller, const Request& request);

// Amends the request, and returns the hook's notes for the user. Fails if the hook has refused the
// request or has given no verdict.
Findings obey_hook(const State& state, const HookAnswer& answer, Request& request);

struct Amendment {
    JobChange change;
    Strings notes;
};
// From lines of KEY=VALUE, for a job that asks for `resources`.
Amendment parse_amendment(std::string_view output, const Resources& resources);

}  // namespace berth::controller
