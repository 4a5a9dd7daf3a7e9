#include "controller/server/rate_limiter.h"

#include <algorithm>

#include "base/format.h"
#include "protocol/messages/pacing.h"

namespace berth::controller {
namespace {

constexpr int kMostLinksForOneUser = 2000;
constexpr std::size_t kMostWaitingBytes = std::size_t{64} << 20U;
// A user may owe this much pause before they must wait, so they get a second of answers at a
// stretch.
constexpr Seconds kAllowance{10};

}  // namespace

void RateLimiter::admit(const LinkPtr& link, uid_t user) {
    if (links_.contains(link)) return;
    Account& account = accounts_[user];
    if (account.links >= kMostLinksForOneUser) {
        fail(Code::too_often,
             formatted("you have {} commands talking to the controller already", account.links),
             "wait for some to end; a job array needs only one");
    }
    ++account.links;
    links_[link] = user;
}

void RateLimiter::forget(const LinkPtr& link) {
    if (const auto entry = links_.extract(link)) --accounts_.at(entry.mapped()).links;
}

void RateLimiter::require_room(const LinkPtr& link) const {
    const Account& account = accounts_.at(links_.at(link));
    if (std::ssize(account.waiting) >= kMostLinksForOneUser ||
        account.waiting_bytes > kMostWaitingBytes)
        fail(Code::too_often, "too many of your questions are waiting for an answer",
             "ask less often");
}

void RateLimiter::in_turn(const LinkPtr& link, std::size_t bytes, std::function<void()> serve) {
    require_room(link);
    enqueue({link, bytes, std::move(serve)});
}

void RateLimiter::go_on_later(const LinkPtr& link, std::size_t bytes, std::function<void()> serve) {
    loop_.post([link, bytes, serve = std::move(serve), this] {
        if (links_.contains(link)) enqueue({link, bytes, serve});
    });
}

void RateLimiter::enqueue(Question question) {
    const uid_t user = links_.at(question.link);
    Account& account = accounts_.at(user);
    account.waiting_bytes += question.bytes;
    account.waiting.push_back(std::move(question));
    if (account.waiting.size() == 1) serve_next(user);
}

void RateLimiter::serve_next(uid_t user) {
    Account& account = accounts_.at(user);
    const SteadyTime begun = loop_.clock().steady();
    const auto debt = account.paid_up - begun - kAllowance;
    if (debt <= Millis{0}) {
        const auto [link, bytes, serve] = std::move(account.waiting.front());
        account.waiting_bytes -= bytes;
        account.waiting.pop_front();
        if (links_.contains(link)) serve();
        account.paid_up = std::max(account.paid_up, begun) +
                          (kRestForEachAnswer * (loop_.clock().steady() - begun));
    }
    // The next question is posted, and not served in a loop, so that other users' events come
    // between.
    if (!account.waiting.empty())
        loop_.after(std::chrono::ceil<Millis>(debt), [user, this] { serve_next(user); });
}

}  // namespace berth::controller
