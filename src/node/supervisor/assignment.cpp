#include "node/supervisor/assignment.h"

#include <unistd.h>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/wire/socket.h"

namespace berth::node {

bool send_assignment(const Fd& supervisor, const Assignment& assignment) {
    return send_fd_message(supervisor, "launch", assignment.launch) &&
           send_fd_message(supervisor, "listener", assignment.listener);
}

std::optional<Assignment> receive_assignment(const Fd& agent) {
    std::optional<FdMessage> launch = receive_fd_message(agent);
    std::optional<FdMessage> listener = receive_fd_message(agent);
    if (!launch || !listener) return std::nullopt;
    return Assignment{.launch = std::move(launch->content),
                      .listener = std::move(listener->content)};
}

// If the offer cannot be sent, the other end closes here, and no assignment comes.
Fd offer_to_take_job(const Fd& offers, uid_t owner) {
    auto [ours, agents] = make_socket_pair(/*packets=*/true);
    send_fd_message(offers, formatted("{} {}", getpid(), owner), agents);
    return std::move(ours);
}

std::optional<IdleSupervisor> take_offer(const Fd& offers) {
    std::optional<FdMessage> offer = receive_fd_message(offers);
    if (!offer) return std::nullopt;
    const Cut numbers = cut(offer->message, ' ');
    return IdleSupervisor{.pid = static_cast<pid_t>(to_number(numbers.before).value_or(0)),
                          .owner = static_cast<uid_t>(to_number(numbers.after).value_or(-1)),
                          .socket = std::move(offer->content)};
}

}  // namespace berth::node
