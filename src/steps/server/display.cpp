#include "steps/server/display.h"

#include <unistd.h>

#include "base/format.h"
#include "os/system.h"
#include "protocol/wire/socket.h"
#include "protocol/wire/tcp.h"
#include "steps/io/x11.h"

namespace berth::steps {
namespace {

// Above those that sshd hands out first.
constexpr int kFirstDisplay = 50;
constexpr int kLastDisplay = 999;
constexpr std::size_t kMostCallers = 64;
constexpr std::size_t kCookieLength = 16;

std::string random_cookie() {
    const std::string digits = random_token();
    std::string bytes;
    for (std::size_t i = 0; i < kCookieLength; ++i)
        bytes += static_cast<char>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
    return bytes;
}

}  // namespace

Display::Display(std::string step, const std::string& folder, Connection& client)
    : step_(std::move(step)), client_(client), cookie_(random_cookie()) {
    int number = kFirstDisplay;
    for (;; ++number) {
        listener_ = try_listen_on({kLoopback, x11::kFirstPort + number});
        if (listener_) break;
        if (errno != EADDRINUSE || number == kLastDisplay) fail_errno("open an X display");
    }

    const std::string file = formatted("{}/xauthority.{}", folder, getpid());
    x11::write_authority(file, number, cookie_);
    // By number: "localhost" may lead to ::1 first, where someone else could be listening.
    variables_ = {{"DISPLAY", formatted("{}:{}.0", kLoopback, number)}, {"XAUTHORITY", file}};
}

void Display::watch(Poller& poller) {
    pumps_.remove_if([](const Pump& pump) { return pump.done(); });
    for (Pump& pump : pumps_) pump.watch(poller);

    std::erase_if(callers_, [](const auto& entry) {
        return !entry.second.socket || entry.second.until.passed();
    });
    for (auto& entry : callers_) {
        poller.wake_by(entry.second.until);
        if (entry.second.announced) continue;
        poller.when_readable(entry.second.socket.get(),
                             [&, this] { hear(entry.first, entry.second); });
    }

    if (callers_.size() >= kMostCallers) return;
    poller.when_readable(listener_.get(), [this] {
        Fd socket = accept_from(listener_);
        tune_connection(socket);
        callers_[next_caller_++].socket = std::move(socket);
    });
}

void Display::hear(int number, Caller& caller) {
    const std::string bytes = read_some(caller.socket.get());
    caller.bytes += bytes;
    const auto greeting = x11::read_greeting(caller.bytes);
    if (bytes.empty() || (greeting && greeting->cookie != cookie_)) {
        caller.socket = {};
    } else if (greeting) {
        caller.bytes.erase(0, greeting->length);
        caller.announced = true;
        client_.answer(DisplayCall{step_, number, greeting->version});
    }
}

void Display::connect(int number, Connection connection) {
    const auto found = callers_.find(number);
    if (found == callers_.end() || !found->second.announced) return;
    Caller caller = std::move(callers_.extract(found).mapped());
    connection.answer(Connected{});
    pumps_.emplace_back(connection.release().first, std::move(caller.socket),
                        std::move(caller.bytes));
}

}  // namespace berth::steps
