#include "steps/io/poller.h"

#include <algorithm>

namespace berth::steps {

void Poller::add(int fd, short events, Action action) {
    if (fd < 0) return;
    watched_.push_back({fd, events});
    actions_.push_back(std::move(action));
}

void Poller::wake_by(const std::optional<Deadline>& deadline) {
    constexpr Millis kLongestSleep = std::chrono::hours{1};
    if (deadline) sleep_ = std::min(sleep_.value_or(kLongestSleep), deadline->remaining());
}

void Poller::wait() {
    const int sleep = sleep_ ? static_cast<int>(sleep_->count()) : -1;
    if (poll(watched_.data(), watched_.size(), sleep) > 0) {
        for (std::size_t i = 0; i < watched_.size(); ++i) {
            if (watched_[i].revents != 0) actions_[i]();
        }
    }
    watched_.clear();
    actions_.clear();
    sleep_.reset();
}

}  // namespace berth::steps
