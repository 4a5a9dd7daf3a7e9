// The changes to a job, from berth's own controller.
#pragma once

#include "client/connection/cluster.h"
#include "client/connection/replies.h"
#include "os/clock.h"

namespace berth {

class LocalFeed final : public JobFeed {
public:
    // `channel` is an idle connection to `socket`, or a closed one.
    LocalFeed(std::string socket, Channel channel, const WatchRequest& request);

    std::optional<JobPage> next(Millis timeout) override;
    bool connected() const override { return channel_.open(); }
    int descriptor() const override { return channel_.fd(); }
    std::string outage() const override;

private:
    void disconnect(bool is_crowded);

    std::string socket_;
    std::string request_;
    Channel channel_;
    SubmissionSharer sharer_;
    Deadline reconnect_at_{Millis{0}};
    // Each time that the controller closes the connection to make room, the feed stays away longer.
    Millis crowded_pause_{250};
    bool is_crowded_ = false;
};

}  // namespace berth
