// An event loop, a link and a name service that do nothing until a test says so.
#pragma once

#include <deque>
#include <map>

#include "manual_clock.h"
#include "name_service/name_service.h"
#include "protocol/loop/link.h"
#include "protocol/loop/task_loop.h"

namespace berth {

struct RecordingLink final : Link {
    Strings sent;
    bool is_hung_up = false;
    bool is_closed = false;

    void send(std::string_view message) override { sent.emplace_back(message); }
    void send_in_turn(std::function<std::string()> make) override { send(make()); }
    void when_sent(std::function<void()> task) override { task(); }
    void pause_reading(bool /*is_paused*/) override {}
    bool has_peer_gone() override { return false; }
    void close() override { is_closed = true; }
    void close_when_sent() override { close(); }
    void hang_up() override { is_hung_up = true; }
    const tls::Session* session() const override { return nullptr; }
};

// Posted tasks wait for run(), and timers for pass().
struct ManualLoop final : TaskLoop {
    ManualClock time;
    std::deque<std::function<void()>> tasks;
    std::multimap<SteadyTime, std::function<void()>> timers;

    const Clock& clock() const override { return time; }
    void post(std::function<void()> task) override { tasks.push_back(std::move(task)); }
    void after(Millis delay, std::function<void()> task) override {
        timers.emplace(time.steady() + delay, std::move(task));
    }

    void run_one() {
        const auto task = std::move(tasks.front());
        tasks.pop_front();
        task();
    }
    void run() {
        while (!tasks.empty()) run_one();
    }
    void pass(Millis duration) {
        time.elapsed += duration;
        while (!timers.empty() && timers.begin()->first <= time.steady())
            post(std::move(timers.extract(timers.begin()).mapped()));
        run();
    }
};

struct ManualNameService final : NameService {
    std::deque<std::function<void(NameAnswer)>> unanswered;

    void ask(const NameQuestion& /*question*/, bool /*is_urgent*/,
             std::function<void(NameAnswer)> done) override {
        unanswered.push_back(std::move(done));
    }
    void answer_all(const NameAnswer& answer) {
        for (const auto& done : std::exchange(unanswered, {})) done(answer);
    }
};

}  // namespace berth
