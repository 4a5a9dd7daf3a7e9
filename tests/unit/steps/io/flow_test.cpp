#include "steps/io/flow.h"

#include "support.h"

namespace berth::steps {
namespace {

// A connection between two flows that may break, losing whatever is under way.
struct BrittleLink {
    Outflow sender{Stream::output, 8};
    Inflow receiver;
    std::deque<Data> under_way;
    std::string sent;
    std::string received;

    void send(const std::string& bytes) {
        sent += bytes;
        under_way.push_back(sender.push(bytes));
    }
    void deliver() {
        if (const Piece piece = receiver.accept(under_way.front())) received += *piece;
        under_way.pop_front();
    }
    void acknowledge(bool arrives) {
        if (const auto offset = receiver.newly_taken(); offset && arrives)
            sender.hear({.offset = *offset});
    }
    void reconnect() { under_way = sender.untaken(); }
};

TEST(Flow, DeliversEveryByteOnceAcrossBrokenConnections) {
    EXPECT_TRUE(rc::check([] {
        BrittleLink link;
        for (int turn = 0; turn < 60; ++turn) {
            const int event = any(0, 9);
            if (event < 4 && link.sender.has_room()) link.send(std::to_string(turn));
            if (event >= 4 && event < 8 && !link.under_way.empty()) link.deliver();
            if (event >= 7) link.acknowledge(event < 9);
            if (event == 9) link.reconnect();
            RC_ASSERT(link.sender.untaken().size() <= std::size_t{8});
        }
        link.reconnect();
        while (!link.under_way.empty()) link.deliver();
        link.acknowledge(true);
        RC_ASSERT(link.received == link.sent && link.sender.untaken().empty());
    }));
}

TEST(Flow, CountsAPieceAsTakenOnlyOnceNobodyHoldsIt) {
    Inflow inflow;
    Piece piece = inflow.accept({.bytes = "abc"});
    EXPECT_EQ(inflow.newly_taken(), std::nullopt);
    piece.reset();
    EXPECT_EQ(inflow.newly_taken(), 3);
}

}  // namespace
}  // namespace berth::steps
