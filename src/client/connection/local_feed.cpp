#include "client/connection/local_feed.h"

#include <algorithm>

#include "protocol/codec/codec.h"

namespace berth {
namespace {

constexpr Millis kPauseInOutage{100};
constexpr Millis kLongestCrowdedPause{5000};
constexpr std::string_view kCrowded =
    "many commands are waiting, so this one asks about its job only every few seconds";

}  // namespace

LocalFeed::LocalFeed(std::string socket, Channel channel, const WatchRequest& request)
    : socket_(std::move(socket)), request_(encode(Request(request))), channel_(std::move(channel)) {
    channel_.send(request_);
}

std::optional<JobPage> LocalFeed::next(Millis timeout) {
    if (!channel_.open()) {
        pause_for(std::min(timeout, reconnect_at_.remaining()));
        if (!reconnect_at_.passed()) return std::nullopt;
        channel_ = Channel(connect_to(socket_));
        channel_.send(request_);
    }

    try {
        if (auto reply = receive_reply(channel_, timeout)) {
            auto page = expect<JobPage>(std::move(*reply));
            sharer_.share(page.jobs);
            return page;
        }
        if (!channel_.open()) disconnect(false);
    } catch (const Failure& failure) {
        // The job is queued, so trouble that may pass must not look like the job's own failure.
        const Error& error = failure.error();
        const bool is_crowded = error.code == Code::too_often || error.cause == Code::too_often;
        if (!is_crowded && error.code != Code::try_again && error.code != Code::unreachable) throw;
        disconnect(is_crowded);
    }
    return std::nullopt;
}

void LocalFeed::disconnect(bool is_crowded) {
    channel_ = {};
    is_crowded_ = is_crowded;
    reconnect_at_ = Deadline(is_crowded ? crowded_pause_ : kPauseInOutage);
    if (!is_crowded) return;
    if (crowded_pause_ == kLongestCrowdedPause) report_delay(kCrowded);
    crowded_pause_ = std::min(2 * crowded_pause_, kLongestCrowdedPause);
}

std::string LocalFeed::outage() const {
    if (is_crowded_) return std::string(kCrowded);
    return "the controller is not running; the job is safe, and 'berth up' will bring its result";
}

}  // namespace berth
