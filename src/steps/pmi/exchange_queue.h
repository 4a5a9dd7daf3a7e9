// Gets each exchange to its node once and in order, though the client that carries it may change.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include <functional>
#include "protocol/messages/mpi.h"

namespace berth::steps {

class ExchangeQueue {
public:
    // Hands a note to the step's client, which carries it to the other node.
    using Post = std::function<void(MpiNote note)>;

    ExchangeQueue(const MpiLayout& layout, Post post)
        : own_node_(layout.node), post_(std::move(post)), peers_(layout.nodes.size()) {}

    void send(std::size_t to, MpiExchange exchange);
    // Empty if the note is a receipt, a repeat, out of order, or a request to send again.
    std::optional<MpiExchange> receive(const MpiNote& note);

private:
    struct Peer {
        std::deque<MpiExchange> unconfirmed;
        int sent = 0;
        int received = 0;
    };

    void transmit(std::size_t to, const MpiExchange& exchange);

    std::size_t own_node_;
    Post post_;
    std::vector<Peer> peers_;
};

}  // namespace berth::steps
