// A program that shows the cluster subscribes to the parts that it has on its screen. The
// controller sends those parts once, and from then on only what changes in them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/messages/cluster_view.h"
#include "protocol/messages/request_traits.h"

namespace berth {

struct Update {
    Instant clock;  // the controller's
};

struct SubscribeRequest {
    bool nodes = false;

    using ReplyType = Update;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

struct FinishedPage {
    std::vector<JobView> jobs;
};

struct FinishedRequest {
    Instant since;

    using ReplyType = FinishedPage;
    static RequestTraits traits() {
        return {Sender::user, ByToken::allowed, Effect::reads, Pace::ordinary};
    }
};

}  // namespace berth
