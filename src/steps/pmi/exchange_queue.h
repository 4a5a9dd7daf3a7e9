// Gets each exchange to its node once and in order, though the client that carries it may change.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "protocol/messages/mpi.h"
#include "steps/io/connection.h"

namespace berth::steps {

class ExchangeQueue {
public:
    ExchangeQueue(const MpiLayout& layout, Connection& shepherd)
        : own_node_(layout.node), shepherd_(shepherd), peers_(layout.nodes.size()) {}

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
    Connection& shepherd_;
    std::vector<Peer> peers_;
};

}  // namespace berth::steps
