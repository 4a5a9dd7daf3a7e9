#include "node/agent/leader_finder.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

constexpr Seconds kAnswerTimeout{3};
// A handover takes a moment, and the death of a host may take minutes.
constexpr Seconds kHurry{3};
constexpr Millis kPauseInHurry{50};
constexpr Millis kUsualPause{500};

}  // namespace

LeaderFinder::LeaderFinder(ControllerRoute& route, TaskLoop& loop,
                           std::function<void(const Endpoint&)> on_found)
    : route_(route), loop_(loop), on_found_(std::move(on_found)) {}

void LeaderFinder::start(std::int64_t least_epoch, const std::optional<Address>& except) {
    stop();
    least_epoch_ = least_epoch;
    started_ = loop_.clock().since_boot();

    // This host may know a controller by a name or a network that the others do not.
    std::vector<Address> addresses = route_.known().addresses;
    if (std::ranges::find(addresses, route_.joined_address()) == addresses.end())
        addresses.push_back(route_.joined_address());
    for (const Address& address : addresses) {
        if (address == except) continue;
        probes_.push_back(std::make_shared<Probe>(Probe{.endpoint = {.address = address}}));
        ask(probes_.back());
    }
}

void LeaderFinder::stop() {
    for (const auto& probe : std::exchange(probes_, {})) {
        if (probe->link) probe->link->close();
    }
    complaints_.clear();
}

void LeaderFinder::ask(const WeakProbe& weak) {
    const auto probe = weak.lock();
    if (!probe) return;
    const auto on_message = [weak, this](const LinkPtr&, std::string_view message) {
        on_answer(weak, message);
    };
    const auto on_close = [weak, this](const LinkPtr&, const Error& reason) {
        ask_again_later(weak, reason.message);
    };
    try {
        probe->link =
            route_.open(probe->endpoint, {.on_message = on_message, .on_close = on_close});
    } catch (const Failure& failure) {
        ask_again_later(weak, failure.what());
        return;
    }

    probe->link->send(encode(NodeMessage(FindLeader{})));
    loop_.after(kAnswerTimeout, [weak, asked = std::weak_ptr(probe->link), this] {
        const auto waiting = weak.lock();
        if (waiting && waiting->link && waiting->link == asked.lock())
            ask_again_later(weak, "it is silent");
    });
}

void LeaderFinder::on_answer(const WeakProbe& weak, std::string_view message) {
    const auto probe = weak.lock();
    if (!probe) return;
    const auto order = decode<Order>(message);
    const auto* leader = std::get_if<LeaderFound>(&order);
    if (leader == nullptr) {
        ask_again_later(weak, "it will not say whether it leads");
    } else if (leader->epoch < least_epoch_) {
        ask_again_later(weak, formatted("its epoch is only {}", leader->epoch));
    } else {
        stop();
        on_found_(probe->endpoint);
    }
}

void LeaderFinder::ask_again_later(const WeakProbe& weak, const std::string& why) {
    const auto probe = weak.lock();
    if (!probe) return;
    if (probe->link) probe->link->close();
    probe->link.reset();
    ++probe->endpoint.turn;

    const bool is_in_hurry = loop_.clock().since_boot() - started_ < kHurry;
    const std::string complaint =
        formatted("no leader at {}: {}", probe->endpoint.address.text(), printable(why));
    if (!is_in_hurry && !complaints_.contains(complaint)) {
        complaints_.insert(complaint);
        log_warning(complaint);
    }
    loop_.after(is_in_hurry ? kPauseInHurry : kUsualPause, [weak, this] { ask(weak); });
}

}  // namespace berth::node
