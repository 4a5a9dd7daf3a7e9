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

Token issue_token(State& state, const Caller& caller, const TokenRequest& request, Token fresh,
                  Instant now) {
    std::vector<Token> tokens = live_tokens(state, now);
    const auto is_own = [&](const Token& token) { return token.owner.uid == caller.user.uid; };
    check_token_request(request, std::ranges::count_if(tokens, is_own));

    fresh.owner = caller.user;
    fresh.host = caller.host;
    fresh.label = request.label;
    fresh.may_submit = request.may_submit;
    fresh.may_operate = request.may_operate;
    fresh.may_run_again = true;
    fresh.issued = now;
    fresh.expires = now + request.lifetime;
    tokens.push_back(fresh);

    const std::string rights = fresh.extra_rights();
    audit(state, caller,
          formatted("took token {}{}", fresh.id, rights.empty() ? "" : ", which " + rights));
    state.ledger().put(tokens);
    return fresh;
}

// Returns the tokens that it has revoked.
std::vector<Token> revoke_tokens(State& state, const Caller& caller, Instant now,
                                 const std::function<bool(const Token&)>& is_meant) {
    std::vector<Token> kept;
    std::vector<Token> revoked;
    std::ranges::partition_copy(live_tokens(state, now), std::back_inserter(revoked),
                                std::back_inserter(kept), is_meant);
    if (revoked.empty()) return revoked;

    for (const Token& token : revoked) audit(state, caller, "revoked token " + token.id);
    state.ledger().put(kept);
    return revoked;
}

// The tokens that the request is about.
std::vector<Token> obey_token_request(State& state, const Caller& caller,
                                      const TokenRequest& request, Token fresh, Instant now) {
    const auto is_own = [&](const Token& token) { return token.owner.uid == caller.user.uid; };
    const bool sees_all = is_operator(state, caller);
    std::vector<Token> tokens;
    switch (request.action) {
    case TokenRequest::Action::identify:
        if (caller.token) tokens.push_back(*caller.token);
        return tokens;
    case TokenRequest::Action::issue:
        return {issue_token(state, caller, request, std::move(fresh), now)};
    case TokenRequest::Action::list:
        tokens = live_tokens(state, now);
        std::erase_if(tokens, [&](const Token& token) { return !sees_all && !is_own(token); });
        return tokens;
    case TokenRequest::Action::revoke:
        if (request.id.empty()) return revoke_tokens(state, caller, now, is_own);
        tokens = revoke_tokens(state, caller, now, [&](const Token& token) {
            return token.id == request.id && (sees_all || is_own(token));
        });
        if (tokens.empty())
            fail(Code::bad_value, "you have no token " + in_quotes(request.id),
                 "see yours with: berth token --list");
        return tokens;
    case TokenRequest::Action::sign_out:
        return revoke_tokens(state, caller, now, [&](const Token& token) {
            return caller.token && token.digest == caller.token->digest;
        });
    }
    fail(Code::unsupported, "this controller does not know that action");
}

}  // namespace

TokenReply manage_tokens(State& state, const Caller& caller, const TokenRequest& request,
                         Token fresh, Instant now) {
    TokenReply reply{.user = caller.user.name,
                     .is_operator = is_operator(state, caller),
                     .tokens = obey_token_request(state, caller, request, std::move(fresh), now),
                     .cluster = state.site().name};
    for (Token& token : reply.tokens) token.digest.clear();
    return reply;
}

Token find_token(State& state, std::string_view digest, Instant now) {
    std::optional<Token> token = state.ledger().token(digest);
    if (token && token->expires > now) return std::move(*token);
    fail(Code::bad_token, "the token is unknown, revoked or expired",
         "get another with: berth token");
}

}  // namespace berth::controller
