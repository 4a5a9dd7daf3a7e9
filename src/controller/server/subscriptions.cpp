#include "controller/server/subscriptions.h"

#include <algorithm>

#include "base/format.h"
#include "controller/core/controller.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

constexpr Millis kShortestRest{200};
constexpr Millis kLongestRest{1000};
constexpr Millis kLongestTurn{3};
// After a round or a forecast, the controller does no other for so many times the time that it
// took.
constexpr int kRestForEachRound = 30;
constexpr int kRestForEachForecast = 100;
// The controller may have been stopped in the middle of one.
constexpr Seconds kLongestForecastRest{30};
// A queue up to this long is forecast for each new subscriber and each explanation.
constexpr std::size_t kShortQueue = 500;

// Subscribing again costs little, and makes the controller look up the subscriber's account afresh.
constexpr std::chrono::minutes kLongestSubscription{15};
constexpr std::chrono::minutes kLongestUnused{5};
// Well below what one web server takes, so that no user can keep the others out.
constexpr int kMostForOneUser = 64;

}  // namespace

// A subscriber that stays gets its forecast with a later round.
bool Subscriptions::prepare_for(const SubscribeRequest& request) {
    const bool is_indexing =
        kept_publisher().go_on_with_index(commits_.state(), loop_.clock().now());
    if (is_indexing) return true;

    const bool needs_forecast = request.timeline || !request.pages.empty();
    return needs_forecast && !request.is_staying && go_on_with_due_forecast();
}

void Subscriptions::add(const LinkPtr& link, const Caller& caller,
                        const SubscribeRequest& request) {
    open_.erase(link);
    const auto is_callers = [&](const auto& one) {
        return one.second.subscriber.caller.user.uid == caller.user.uid;
    };
    if (!is_operator(commits_.state(), caller) &&
        std::ranges::count_if(open_, is_callers) >= kMostForOneUser) {
        fail(Code::too_often, formatted("you have {} live views open already", kMostForOneUser),
             "close some");
    }

    Publisher& publisher = caught_up_publisher();
    Open fresh{.subscriber = publisher.subscribe(commits_.state(), caller, request),
               .since = steady()};
    Open& open = open_.emplace(link, std::move(fresh)).first->second;

    // A program that has just changed a short queue may rely on seeing the forecast that follows.
    const bool is_short = commits_.state().jobs().size() <= kShortQueue;
    if (open.subscriber.needs_forecast() && is_short) {
        publisher.abandon_forecast();
        while (go_on_with_forecast(publisher)) {
        }
    }

    const Instant now = loop_.clock().now();
    send(link, open,
         publisher.next_update(commits_.state(), open.subscriber, now)
             .value_or(Update{.clock = now}));
    if (!is_round_planned_) plan_round(kShortestRest);
}

void Subscriptions::remove(const LinkPtr& link) { open_.erase(link); }

bool Subscriptions::has_recent_places() {
    return !open_.empty() && commits_.state().jobs().size() > kShortQueue;
}

bool Subscriptions::prepare_places() { return has_recent_places() && go_on_with_due_forecast(); }

std::optional<QueuePlace> Subscriptions::recent_place_of(JobId id) {
    if (!has_recent_places()) return std::nullopt;
    return caught_up_publisher().place_of(id);
}

void Subscriptions::hang_up_all() {
    publisher_.reset();
    next_forecast_ = {};
    for (const auto& [link, open] : std::exchange(open_, {})) link->hang_up();
}

Publisher& Subscriptions::kept_publisher() {
    if (!publisher_) publisher_.emplace();
    last_use_ = steady();
    return *publisher_;
}

Publisher& Subscriptions::caught_up_publisher() {
    Publisher& publisher = kept_publisher();
    publisher.catch_up(commits_.state(), loop_.clock().now());
    return publisher;
}

bool Subscriptions::go_on_with_due_forecast() {
    return steady() >= next_forecast_ && go_on_with_forecast(caught_up_publisher());
}

// Does a stretch, unless the last forecast is still good. Returns whether there is more to do.
bool Subscriptions::go_on_with_forecast(Publisher& publisher) {
    const Instant now = loop_.clock().now();
    if (!publisher.is_forecasting() && !publisher.is_forecast_stale(commits_.state(), now))
        return false;

    const SteadyTime start = steady();
    const bool has_more = publisher.go_on_with_forecast(commits_.state(), now);
    used_on_forecast_ += steady() - start;
    if (has_more) return true;

    const Duration rest = kRestForEachForecast * std::exchange(used_on_forecast_, {});
    next_forecast_ = steady() + std::min<Duration>(rest, kLongestForecastRest);
    return false;
}

void Subscriptions::plan_round(Millis rest) {
    is_round_planned_ = true;
    loop_.after(rest, [this] { begin_round(); });
}

void Subscriptions::begin_round() {
    if (open_.empty()) {
        is_round_planned_ = steady() - last_use_ < kLongestUnused;
        if (is_round_planned_) {
            plan_round(kShortestRest);
        } else {
            hang_up_all();
        }
        return;
    }

    const auto needs_forecast = [](const auto& one) {
        return one.second.subscriber.needs_forecast();
    };
    bool is_forecasting = false;
    if (std::ranges::any_of(open_, needs_forecast))
        commits_.run_and_log([&] { is_forecasting = go_on_with_due_forecast(); });

    if (is_forecasting) {
        loop_.post([this] { begin_round(); });
    } else if (commits_.state().schedule().is_being_rebuilt()) {
        plan_round(kShortestRest);
    } else {
        go_on_with_round(nullptr);
    }
}

// Serves the subscribers that come after this one, for one turn.
void Subscriptions::go_on_with_round(const LinkPtr& after) {
    const SteadyTime start = steady();
    LinkPtr reached = after;
    bool is_out_of_time = false;
    commits_.run_and_log([&] {
        Publisher& publisher = caught_up_publisher();
        auto next = open_.upper_bound(reached);
        while (next != open_.end() && !is_out_of_time) {
            reached = next->first;
            serve(reached, next->second, publisher);
            next = open_.upper_bound(reached);
            is_out_of_time = steady() - start >= kLongestTurn;
        }
    });
    used_ += steady() - start;

    if (is_out_of_time) {
        loop_.post([reached, this] { go_on_with_round(reached); });
        return;
    }
    // A running mean, since the round after a forecast is several times as long as the others.
    constexpr int kRoundsInMean = 16;
    usual_round_ += (std::exchange(used_, {}) - usual_round_) / kRoundsInMean;
    const auto rest = std::chrono::ceil<Millis>(kRestForEachRound * usual_round_);
    plan_round(std::clamp(rest, kShortestRest, kLongestRest));
}

// Fails, with the words for the subscriber, if the subscription must end.
void Subscriptions::require_valid(const Open& open) {
    State& state = commits_.state();
    const Subscriber& subscriber = open.subscriber;
    const std::optional<Token>& token = subscriber.caller.token;
    if (token) find_token(state, token->digest, loop_.clock().now());
    if (steady() - open.since > kLongestSubscription ||
        is_operator(state, subscriber.caller) != subscriber.is_operator)
        fail(Code::try_again, "the subscription has ended", "subscribe again");
}

// It may remove the subscription.
void Subscriptions::serve(const LinkPtr& link, Open& open, Publisher& publisher) {
    if (open.is_sending) return;
    const Instant now = loop_.clock().now();
    try {
        std::optional<Update> update =
            publisher.next_update(commits_.state(), open.subscriber, now);
        if (!update && steady() - open.last_update < kUpdateHeartbeat) return;
        require_valid(open);
        const Update heartbeat{.clock = now, .unplanned = open.subscriber.unplanned};
        send(link, open, std::move(update).value_or(heartbeat));
    } catch (const Failure& failure) {
        open_.erase(link);
        commits_.reply_when_safe(link, encode(Reply(failure.error())));
    }
}

void Subscriptions::send(const LinkPtr& link, Open& open, Update update) {
    const bool has_more = update.more;
    open.last_update = steady();
    open.is_sending = true;
    commits_.reply_when_safe(link, encode(Reply(std::move(update))));
    link->when_sent(
        [weak = std::weak_ptr(link), has_more, this] { on_sent(weak.lock(), has_more); });
}

void Subscriptions::on_sent(const LinkPtr& link, bool has_more) {
    const auto open = open_.find(link);
    if (open == open_.end()) return;
    open->second.is_sending = false;
    if (!has_more) return;

    const SteadyTime start = steady();
    commits_.run_and_log([&] { serve(link, open->second, caught_up_publisher()); });
    used_ += steady() - start;
}

}  // namespace berth::controller
