#include "process.h"

#include <algorithm>

namespace berth::faults {

std::pair<Socket::Ptr, Socket::Ptr> Socket::make_pair(Simulation& simulation) {
    const auto one = std::make_shared<Socket>(simulation);
    const auto other = std::make_shared<Socket>(simulation);
    one->peer_ = other;
    other->peer_ = one;
    return {one, other};
}

void Socket::send(std::string_view message) {
    if (is_closed_) return;
    if (may_crash_) simulation_.crash_point(6);
    const Ptr peer = peer_.lock();
    if (peer && !peer->is_closed_ && !peer->is_at_end_) peer->inbox_.emplace_back(message);
}

// As on a real link that is backed up, such a message is sometimes overtaken by those that are
// sent.
void Socket::send_in_turn(std::function<std::string()> make) {
    if (is_closed_) return;
    if (unmade_.empty() && !simulation_.one_in(8)) {
        send(make());
    } else {
        unmade_.push_back(std::move(make));
    }
}

void Socket::close() {
    is_closed_ = true;
    on_sent_ = nullptr;
    unmade_.clear();
    if (const Ptr peer = peer_.lock()) peer->is_at_end_ = true;
}

void Socket::hang_up() {
    inbox_.clear();
    unmade_.clear();
    is_at_end_ = true;
    if (const Ptr peer = peer_.lock()) peer->is_at_end_ = true;
}

void Socket::stall_until(Millis time) {
    stalled_until_ = time;
    if (const Ptr peer = peer_.lock()) peer->stalled_until_ = time;
}

void Socket::vanish() {
    if (const Ptr peer = peer_.lock()) {
        peer->inbox_.resize(
            static_cast<std::size_t>(simulation_.below(1 + static_cast<int>(peer->inbox_.size()))));
    }
    peer_.reset();
    close();
}

bool Socket::has_work() const {
    if (is_closed_ || simulation_.elapsed() < stalled_until_) return false;
    return on_sent_ || !unmade_.empty() || !inbox_.empty() || is_at_end_;
}

void Socket::work() {
    if (on_sent_) {
        std::exchange(on_sent_, {})();
        return;
    }
    if (!unmade_.empty() && (inbox_.empty() || simulation_.one_in(2))) {
        const auto make = std::move(unmade_.front());
        unmade_.pop_front();
        send(make());
        return;
    }
    if (inbox_.empty()) {
        tell_closed({.code = Code::unreachable, .message = "it closed the connection"});
        return;
    }

    const std::string message = inbox_.front();
    if (!may_repeat_ || !simulation_.strikes()) inbox_.pop_front();
    try {
        handlers_.on_message(shared_from_this(), message);
    } catch (const Failure& failure) {
        tell_closed(failure.error());
    }
}

void Socket::tell_closed(const Error& reason) {
    if (is_closed_) return;
    close();
    if (handlers_.on_close) handlers_.on_close(shared_from_this(), reason);
}

Process::~Process() {
    for (const Socket::Ptr& socket : sockets_) socket->close();
}

void Process::after(Millis delay, std::function<void()> task) {
    tasks_.emplace(clock_.steady() + std::max(delay, Millis{0}), std::move(task));
}

LinkPtr Process::adopt(const Socket::Ptr& socket, LinkHandlers handlers) {
    socket->set_handlers(std::move(handlers));
    sockets_.push_back(socket);
    return socket;
}

void Process::lose_power() {
    for (const Socket::Ptr& socket : sockets_) socket->vanish();
}

void Process::stall_sockets_until(Millis time) {
    for (const Socket::Ptr& socket : sockets_) socket->stall_until(time);
}

void Process::add_steps(Steps& steps, const std::function<void()>& die) {
    if (!tasks_.empty() && tasks_.begin()->first <= clock_.steady()) {
        steps.emplace_back([this, die] {
            const auto task = std::move(tasks_.extract(tasks_.begin()).mapped());
            run_or_die(task, die);
        });
    }

    std::erase_if(sockets_, [](const Socket::Ptr& socket) { return socket->is_closed(); });
    for (const Socket::Ptr& socket : sockets_) {
        if (socket->has_work())
            steps.emplace_back([socket, die] { run_or_die([&] { socket->work(); }, die); });
    }
}

void run_or_die(const std::function<void()>& work, const std::function<void()>& die) {
    try {
        work();
    } catch (const Crash&) {
        die();
    }
}

}  // namespace berth::faults
