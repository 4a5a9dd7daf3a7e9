// Serves each connection in a thread of its own. The library's pool has a fixed size, but a live
// page keeps its connection for hours, and most servers have only a few of those.
#pragma once

#include <httplib.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>

namespace berth::web {

class ConnectionThreads final : public httplib::TaskQueue {
public:
    // enqueue() returns void in older versions of the library, and bool in newer ones.
    using Accepted = decltype(std::declval<httplib::TaskQueue>().enqueue({}));

    explicit ConnectionThreads(int most) : most_(most) {}

    // While there are `most` threads, further connections wait in the listener's backlog.
    Accepted enqueue(std::function<void()> serve) override {
        std::unique_lock lock(mutex_);
        thread_ended_.wait(lock, [this] { return running_ < most_; });
        while (!try_to_start(serve)) thread_ended_.wait_for(lock, std::chrono::seconds{1});
        ++running_;
        return static_cast<Accepted>(true);  // NOLINT(readability-avoid-return-with-void-value)
    }

    void shutdown() override {
        std::unique_lock lock(mutex_);
        thread_ended_.wait(lock, [this] { return running_ == 0; });
    }

private:
    // Fails at the user's limit on processes.
    bool try_to_start(const std::function<void()>& serve) {
        try {
            std::thread([this, serve] {
                serve();
                const std::scoped_lock lock(mutex_);
                --running_;
                thread_ended_.notify_all();
            }).detach();
            return true;
        } catch (const std::system_error&) {
            return false;
        }
    }

    int most_;
    int running_ = 0;
    std::mutex mutex_;
    std::condition_variable thread_ended_;
};

}  // namespace berth::web
