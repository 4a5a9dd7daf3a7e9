#include "controller/server/request_queue.h"

#include <algorithm>

#include "protocol/codec/codec.h"
#include "protocol/messages/replies.h"

namespace berth::controller {
namespace {

using Obstacle = OpenRequest::Obstacle;

// Long enough for a burst of submissions to share a commit.
constexpr Millis kSlice{2};
// For one user. Urgent requests are counted apart, so that listings leave room for a cancellation.
constexpr std::size_t kMostOpen = 2000;
constexpr std::size_t kMostOpenBytes = std::size_t{64} << 20U;

constexpr Seconds kWorthTelling{2};
constexpr Seconds kDelaysTick{1};

std::string reason_for(Obstacle obstacle) {
    if (obstacle == Obstacle::name_service)
        return "the controller's name service is slow to say who you are";
    if (obstacle == Obstacle::submit_hook) return "the site's submit hook is slow to answer";
    return "the controller is busy, and shares its time equally among users";
}

}  // namespace

OpenRequestPtr RequestQueue::open(OpenRequest request) {
    Account& account = accounts_[request.user.uid];
    std::erase_if(account.open, [](const auto& one) { return one.expired(); });
    std::size_t count = 0;
    std::size_t bytes = 0;
    for (const auto& one : account.open) {
        const OpenRequestPtr other = one.lock();
        if (other->pace != request.pace) continue;
        ++count;
        bytes += other->bytes;
    }
    if (count >= kMostOpen || bytes > kMostOpenBytes)
        fail(Code::too_often, "too many of your requests are waiting for an answer",
             "ask less often");

    request.opened = loop_.clock().steady();
    auto opened = std::make_shared<OpenRequest>(std::move(request));
    account.open.push_back(opened);
    latest_[opened->link] = opened;
    if (!is_tick_set_) loop_.after(kDelaysTick, [this] { tell_of_delays(); });
    is_tick_set_ = true;
    return opened;
}

bool RequestQueue::has_open_request(const LinkPtr& link) const {
    const auto found = latest_.find(link);
    return found != latest_.end() && !found->second.expired();
}

void RequestQueue::note_obstacle(OpenRequest& request, Obstacle obstacle) {
    const SteadyTime now = loop_.clock().steady();
    if (request.obstacle != Obstacle::none) request.waited += now - request.waiting_since;
    request.obstacle = obstacle;
    request.waiting_since = now;
}

void RequestQueue::in_turn(const OpenRequestPtr& request, std::function<void()> serve) {
    note_obstacle(*request, Obstacle::other_requests);
    Account& account = accounts_.at(request->user.uid);
    if (!account.is_waiting()) {
        account.used = std::max(account.used, least_used_);
        waiting_.push_back(&account);
    }
    auto& turns = request->pace == Pace::urgent ? account.urgent : account.ordinary;
    turns.push_back({.request = request, .serve = std::move(serve)});
    serve_soon();
}

void RequestQueue::serve_soon() {
    if (is_serving_posted_) return;
    is_serving_posted_ = true;
    loop_.post([this] { serve_for_a_while(); });
}

void RequestQueue::serve_for_a_while() {
    const SteadyTime until = loop_.clock().steady() + kSlice;
    while (!waiting_.empty() && loop_.clock().steady() < until)
        serve_turn(**std::ranges::min_element(waiting_, {}, &Account::used));

    is_serving_posted_ = false;
    if (!waiting_.empty()) serve_soon();
}

void RequestQueue::serve_turn(Account& account) {
    auto& turns = account.urgent.empty() ? account.ordinary : account.urgent;
    const Turn turn = std::move(turns.front());
    turns.pop_front();
    if (!account.is_waiting()) std::erase(waiting_, &account);
    least_used_ = account.used;
    if (!latest_.contains(turn.request->link) && !turn.request->must_finish) return;

    note_obstacle(*turn.request, Obstacle::none);
    const SteadyTime begun = loop_.clock().steady();
    turn.serve();
    account.used += loop_.clock().steady() - begun;
}

// Each notice also shows the command that the controller is alive. This goes on by itself for as
// long as any request is open.
void RequestQueue::tell_of_delays() {
    is_tick_set_ = false;
    const SteadyTime now = loop_.clock().steady();
    for (const auto& [link, latest] : latest_) {
        const OpenRequestPtr request = latest.lock();
        if (!request) continue;
        is_tick_set_ = true;
        if (!request->understands_delays || request->obstacle == Obstacle::none ||
            now - request->opened < kWorthTelling)
            continue;
        const bool is_slowed = request->waited + (now - request->waiting_since) >= kWorthTelling;
        link->send(encode(Reply(Delay{is_slowed ? reason_for(request->obstacle) : ""})));
    }
    if (is_tick_set_) loop_.after(kDelaysTick, [this] { tell_of_delays(); });
}

}  // namespace berth::controller
