// Bearer tokens, with which a program that has no rights of its own acts for a user.
#include <algorithm>

#include "base/format.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr int kMostTokens = 100;  // for each user
constexpr std::size_t kLongestTokenLabel = 100;
constexpr std::chrono::days kLongestTokenLife{365};

std::vector<Token> live_tokens(State& state, Instant now) {
    std::vector<Token> tokens = state.ledger().tokens();
    std::erase_if(tokens, [&](const Token& token) { return token.expires <= now; });
    return tokens;
}

void check_token_request(const TokenRequest& request, std::ptrdiff_t held) {
    if (request.lifetime <= Seconds{0} || request.lifetime > kLongestTokenLife)
        fail(Code::bad_value, "a token lasts from a second to 365 days",
             "give a time such as 12h or 30d");
    if (request.label.size() > kLongestTokenLabel)
        fail(Code::too_large, "the token's label is too long",
             formatted("shorten it to {} bytes", kLongestTokenLabel));
    if (held >= kMostTokens)
        fail(Code::too_large, formatted("you have {} tokens already", held),
             "end some with: berth token --revoke ID, or --revoke all");
}

}  // namespace

TokenReply manage_tokens(State& state, const Caller& caller, const TokenRequest& request,
                         Token fresh, Instant now) {
    using Action = TokenRequest::Action;
    TokenReply reply{caller.user.name, is_operator(state, caller)};
    if (request.action == Action::identify) return reply;

    std::vector<Token> tokens = live_tokens(state, now);
    const auto is_own = [&](const Token& token) { return token.owner.uid == caller.user.uid; };
    if (request.action == Action::issue) {
        check_token_request(request, std::ranges::count_if(tokens, is_own));
        fresh.owner = caller.user;
        fresh.host = caller.host;
        fresh.label = request.label;
        fresh.may_submit = request.may_submit;
        fresh.issued = now;
        fresh.expires = now + request.lifetime;
        tokens.push_back(fresh);
        reply.tokens = {fresh};
        audit(state, caller,
              formatted("took token {}{}", fresh.id, fresh.may_submit ? ", which may submit" : ""));
        state.ledger().put(tokens);
    } else if (request.action == Action::revoke) {
        const auto is_meant = [&](const Token& token) {
            return request.id.empty()
                       ? is_own(token)
                       : token.id == request.id && (is_own(token) || reply.is_operator);
        };
        std::ranges::copy_if(tokens, std::back_inserter(reply.tokens), is_meant);
        std::erase_if(tokens, is_meant);
        if (reply.tokens.empty() && !request.id.empty())
            fail(Code::bad_value, "you have no token " + in_quotes(request.id),
                 "see yours with: berth token --list");
        for (const Token& token : reply.tokens) audit(state, caller, "revoked token " + token.id);
        state.ledger().put(tokens);
    } else {
        std::ranges::copy_if(tokens, std::back_inserter(reply.tokens), [&](const Token& token) {
            return is_own(token) || reply.is_operator;
        });
    }

    for (Token& token : reply.tokens) token.digest.clear();
    return reply;
}

Token find_token(State& state, std::string_view digest, Instant now) {
    for (Token& token : live_tokens(state, now)) {
        if (token.digest == digest) return std::move(token);
    }
    fail(Code::bad_token, "the token is unknown, revoked or expired",
         "get another with: berth token");
}

}  // namespace berth::controller
