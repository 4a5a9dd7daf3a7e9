#include "steps/client/splices.h"

namespace berth::steps {

void Splices::add(Connection connection, Fd local, std::string for_local) {
    waiting_.push_back({std::move(connection), std::move(local), std::move(for_local)});
}

void Splices::watch(Poller& poller) {
    for (Waiting& one : waiting_) one.connection.watch(poller);
    for (Pump& pump : pumps_) pump.watch(poller);
}

void Splices::advance(const std::function<void(const Error&)>& on_refusal) {
    for (Waiting& one : waiting_) {
        const auto answer = one.connection.next_answer();
        if (!answer) continue;
        if (const auto* error = std::get_if<Error>(&*answer)) on_refusal(*error);
        if (!std::holds_alternative<Connected>(*answer)) continue;

        auto [socket, early] = one.connection.release();
        pumps_.emplace_back(std::move(one.local), std::move(socket), one.for_local + early);
    }

    waiting_.remove_if([](const Waiting& one) { return !one.connection.open(); });
    pumps_.remove_if([](const Pump& pump) { return pump.done(); });
}

}  // namespace berth::steps
