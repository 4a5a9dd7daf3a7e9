#include "steps/pmi/exchange_queue.h"

#include "protocol/codec/codec.h"

namespace berth::steps {

void ExchangeQueue::transmit(std::size_t to, const MpiExchange& exchange) {
    post_({.from = own_node_, .to = to, .bytes = encode(exchange)});
}

void ExchangeQueue::send(std::size_t to, MpiExchange exchange) {
    Peer& peer = peers_.at(to);
    exchange.number = peer.sent++;
    transmit(to, peer.unconfirmed.emplace_back(std::move(exchange)));
}

std::optional<MpiExchange> ExchangeQueue::receive(const MpiNote& note) {
    if (note.bytes.empty()) {
        for (std::size_t to = 0; to < peers_.size(); ++to) {
            for (const MpiExchange& exchange : peers_[to].unconfirmed) transmit(to, exchange);
        }
        return std::nullopt;
    }

    auto exchange = decode<MpiExchange>(note.bytes);
    Peer& peer = peers_.at(note.from);
    if (exchange.kind == MpiExchange::Kind::receipt) {
        std::erase_if(peer.unconfirmed,
                      [&](const MpiExchange& sent) { return sent.number < exchange.number; });
        return std::nullopt;
    }

    const bool is_next = exchange.number == peer.received;
    if (is_next) ++peer.received;
    transmit(note.from, {.kind = MpiExchange::Kind::receipt, .number = peer.received});
    return is_next ? std::optional(std::move(exchange)) : std::nullopt;
}

}  // namespace berth::steps
