// Which users may ask for what. host_access.h says which hosts may connect.
#pragma once

#include <optional>
#include <string>

#include "controller/core/state.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

struct Caller {
    User user;
    People identities;  // the user's name, and each group's after an @
    std::string host;   // the node that vouches for the user; empty for the controller's own socket
    bool has_lost_account = false;
    std::optional<Token> token;  // that the request has come with
};

// Every request passes through this, which goes by the request's traits. Whatever depends on the
// job is checked by the event that acts on the job.
void authorise(const State& state, const Caller& caller, const Request& request);
bool is_operator(const State& state, const Caller& caller);
// An operator, unless the request has come with a token that was not made to operate.
bool may_operate(const State& state, const Caller& caller);
Error someone_elses(const JobRef& job, const User& owner);
// An operator's job is kept off the trusted hosts, unless it was submitted on a trusted host.
void keep_off_trusted_hosts(const State& state, const Caller& caller, Resources& resources);
// The running job that the caller may have a ticket for. That is never someone else's.
JobView job_to_enter(State& state, const Caller& caller, const JobRef& ref);
// The one job or task that is meant, if the caller owns it or is an operator. Its logs are then
// read with the caller's own rights.
Job job_with_logs(State& state, const Caller& caller, const JobRef& ref);
// Others see that a job is there and what it holds, but not what it runs or where it writes.
void hide_private_parts(const State& state, const Caller& caller, std::vector<JobView>& views);

// Whom a request that `bearer` has sent with a token counts as coming from. `owner` is the token's
// owner, looked up afresh, so that a token has today's groups and dies with its owner's account.
Caller caller_for_token(const State& state, const Token& token, Caller owner, const Caller& bearer);
void require_token_may_send(const Token& token, const Request& request);

// Adds a line to the audit log.
void audit(State& state, const Caller& caller, std::string_view action);

}  // namespace berth::controller
