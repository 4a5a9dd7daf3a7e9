// Simulated processes, with their event loops and the sockets between them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "protocol/loop/link.h"
#include "protocol/loop/task_loop.h"
#include "simulation.h"

namespace berth::faults {

// One small thing that can happen next. The world chooses among all of them at random.
using Step = std::function<void()>;
using Steps = std::vector<Step>;

// One end of a connection. As over TCP, messages arrive in order, and a break loses only the last.
class Socket final : public Link, public std::enable_shared_from_this<Socket> {
public:
    using Ptr = std::shared_ptr<Socket>;

    explicit Socket(Simulation& simulation) : simulation_(simulation) {}
    static std::pair<Ptr, Ptr> make_pair(Simulation& simulation);

    void send(std::string_view message) override;
    void send_in_turn(std::function<std::string()> make) override;
    void when_sent(std::function<void()> task) override { on_sent_ = std::move(task); }
    void pause_reading(bool /*is_paused*/) override {}
    bool has_peer_gone() override { return is_closed_ || is_at_end_; }
    void close() override;
    void close_when_sent() override { close(); }
    void hang_up() override;
    const tls::Session* session() const override { return nullptr; }

    void set_handlers(LinkHandlers handlers) { handlers_ = std::move(handlers); }
    // The process may die just before anything that it sends here.
    void allow_crashes() { may_crash_ = true; }
    // What arrives here may arrive twice, which the protocol allows of orders.
    void allow_repeats() { may_repeat_ = true; }
    // Nothing crosses, in either direction, until then.
    void stall_until(Millis time);
    // As when its machine loses power: what was on its way is lost, and the peer is not told.
    void vanish();

    bool is_closed() const { return is_closed_; }
    bool has_work() const;
    void work();

private:
    void tell_closed(const Error& reason);

    Simulation& simulation_;
    std::weak_ptr<Socket> peer_;
    LinkHandlers handlers_;
    std::deque<std::string> inbox_;
    std::deque<std::function<std::string()>> unmade_;
    std::function<void()> on_sent_;
    Millis stalled_until_{0};
    bool is_closed_ = false;
    bool is_at_end_ = false;  // nothing will follow what is in the inbox
    bool may_crash_ = false;
    bool may_repeat_ = false;
};

// A process's event loop and open sockets. Destroying it is the process's death.
class Process final : public TaskLoop {
public:
    explicit Process(const Clock& clock) : clock_(clock) {}
    ~Process() override;

    const Clock& clock() const override { return clock_; }
    void post(std::function<void()> task) override { after(Millis{0}, std::move(task)); }
    void after(Millis delay, std::function<void()> task) override;

    LinkPtr adopt(const Socket::Ptr& socket, LinkHandlers handlers);
    void lose_power();
    void stall_sockets_until(Millis time);
    // Adds what the process could do now. If a step meets a Crash, it calls `die`.
    void add_steps(Steps& steps, const std::function<void()>& die);

private:
    const Clock& clock_;
    std::multimap<SteadyTime, std::function<void()>> tasks_;
    std::vector<Socket::Ptr> sockets_;
};

// Runs `work`, and then `die` if it met a Crash.
void run_or_die(const std::function<void()>& work, const std::function<void()>& die);

}  // namespace berth::faults
