// Sends updates to the programs that have subscribed, in rounds a fifth of a second apart.
//
// Changes that come between two rounds share one update. A round is served a few milliseconds at a
// time, and slow rounds or a slow forecast are followed by a longer rest. So the subscribers take
// only a small part of the controller's time, however many they are and however long the queue is.
#pragma once

#include <map>
#include <optional>

#include "controller/core/publisher.h"
#include "controller/server/commit_loop.h"

namespace berth::controller {

class Subscriptions {
public:
    Subscriptions(TaskLoop& loop, CommitLoop& commits) : loop_(loop), commits_(commits) {}

    // Call it in stretches before add(), until it returns false.
    bool prepare_for(const SubscribeRequest& request);
    // Sends the first update. Call it within an event.
    void add(const LinkPtr& link, const Caller& caller, const SubscribeRequest& request);
    void remove(const LinkPtr& link);
    // The job's place as subscribers are shown it, where a fresh forecast would be slow.
    // Call prepare_places() in stretches first, until it returns false.
    bool prepare_places();
    std::optional<QueuePlace> recent_place_of(JobId id);
    // For a rollback, after which what has been sent may be untrue. Everyone must subscribe again.
    void hang_up_all();

private:
    using Duration = std::chrono::steady_clock::duration;

    struct Open {
        Subscriber subscriber;
        SteadyTime since;
        SteadyTime last_update;
        bool is_sending = false;  // a slow reader is skipped, and later sent all that it has missed
    };

    SteadyTime steady() const { return loop_.clock().steady(); }
    Publisher& kept_publisher();
    Publisher& caught_up_publisher();
    bool has_recent_places();
    bool go_on_with_due_forecast();
    bool go_on_with_forecast(Publisher& publisher);
    void plan_round(Millis rest);
    void begin_round();
    void go_on_with_round(const LinkPtr& after);
    void require_valid(const Open& open);
    void serve(const LinkPtr& link, Open& open, Publisher& publisher);
    void send(const LinkPtr& link, Open& open, Update update);
    void on_sent(const LinkPtr& link, bool has_more);

    TaskLoop& loop_;
    CommitLoop& commits_;
    std::map<LinkPtr, Open> open_;
    std::optional<Publisher> publisher_;  // kept for a while after the last subscriber has left
    SteadyTime last_use_;
    SteadyTime next_forecast_;     // the earliest time for one
    Duration used_on_forecast_{};  // that is being made
    Duration used_{};              // on updates, since the last rest was planned
    Duration usual_round_{};
    bool is_round_planned_ = false;
};

}  // namespace berth::controller
