// Tokens, and what is asked with them.
#include "base/format.h"
#include "controller/core/controller.h"
#include "controller/server/server.h"
#include "os/clock.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/tls/keys.h"

namespace berth::controller {
namespace {

// A token must not outlive itself through another, or through a job that it submits.
bool is_for_tokens(const Request& request) {
    if (const auto* about_tokens = std::get_if<TokenRequest>(&request))
        return about_tokens->action == TokenRequest::Action::identify;
    if (const auto* action = std::get_if<ActRequest>(&request))
        return action->verb <= Verb::release;
    return std::holds_alternative<ListRequest>(request) ||
           std::holds_alternative<DescribeRequest>(request) ||
           std::holds_alternative<SiteRequest>(request) ||
           std::holds_alternative<ExplainRequest>(request) ||
           std::holds_alternative<UsageRequest>(request) ||
           std::holds_alternative<HistoryRequest>(request) ||
           std::holds_alternative<LogRequest>(request) ||
           std::holds_alternative<CheckRequest>(request);
}

}  // namespace

std::optional<Reply> ControllerServer::answer_for_token(const LinkPtr& link, const Caller& bearer,
                                                        const Delegated& request) {
    const Token token = find_token(*state_, tls::digest(request.token), now());
    // Looked up afresh, so that it has the groups that its owner has today, and dies with them.
    Caller owner = callers_.identify(token.owner, {});
    if (owner.user.name != token.owner.name)
        fail(Code::bad_token, "the token's owner no longer has an account",
             "get another with: berth token");
    owner.host = less_trusted(*state_, token.host, bearer.host);
    auto inner = decode<Request>(request.request);
    if (!is_for_tokens(inner))
        fail(Code::denied, "a token serves only to read, and to hold, release and cancel",
             "use the berth command");
    return serve(link, owner, inner, request.request.size());
}

TokenReply ControllerServer::handle_tokens(const Caller& caller, const TokenRequest& request) {
    constexpr std::size_t kIdLength = 8;
    const std::string id = random_token().substr(0, kIdLength);
    const std::string secret = formatted("berth_{}_{}{}", id, random_token(), random_token());
    TokenReply reply = manage_tokens(*state_, caller, request, {id, tls::digest(secret)}, now());
    if (request.action == TokenRequest::Action::issue) reply.secret = secret;
    return reply;
}

void ControllerServer::read_log(const LinkPtr& link, const Caller& caller,
                                const LogRequest& request) {
    std::vector<JobView> views{one_job(*state_, request.job)};
    hide_private_parts(*state_, caller, views);
    if (views[0].restricted) fail(someone_elses(request.job, views[0].submission->owner));
    const Logs logs = views[0].job.attempt.logs.value_or(Logs{});
    const LogFile& log = request.error ? logs.error : logs.output;
    log.path.empty() ? link->send(encode(Reply(LogPiece{})))
                     : user_helpers_.start(link, {caller.user, log, request.offset});
}

}  // namespace berth::controller
