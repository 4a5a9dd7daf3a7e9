#include "node/agent/uplink.h"

#include <map>

#include "manual_loop.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

// The controllers a and b, which say nothing until the test has them.
struct TwoControllers final : ControllerRoute {
    struct Connection {
        std::shared_ptr<RecordingLink> link = std::make_shared<RecordingLink>();
        LinkHandlers handlers;
    };

    KnownControllers controllers{.epoch = 5, .addresses = {{.host = "a"}, {.host = "b"}}};
    std::map<std::string, Connection> latest;

    bool is_remote() const override { return true; }
    Address joined_address() const override { return {.host = "a"}; }
    const KnownControllers& known() const override { return controllers; }
    void remember(const KnownControllers& known) override { controllers = known; }
    void renew(const Credentials& /*credentials*/) override {}
    LinkPtr open(const Endpoint& endpoint, LinkHandlers handlers) override {
        latest[endpoint.address.host] = {.handlers = std::move(handlers)};
        return latest.at(endpoint.address.host).link;
    }

    // As on a real link, a failure closes it.
    void say(const std::string& host, const Order& order) {
        const Connection connection = latest.at(host);
        if (connection.link->is_closed) return;
        try {
            connection.handlers.on_message(connection.link, encode(order));
        } catch (const Failure& failure) {
            connection.link->close();
            connection.handlers.on_close(connection.link, failure.error());
        }
    }
    template <class Message>
    bool has_heard(const std::string& host) const {
        const Strings& sent = latest.at(host).link->sent;
        return !sent.empty() && std::holds_alternative<Message>(decode<NodeMessage>(sent.front()));
    }
};

struct UplinkTest : testing::Test {
    UplinkTest() { loop.run(); }

    void greet(const std::string& host, std::int64_t epoch) {
        route.say(host, Heartbeat{.epoch = epoch});
        Configure configure{.controllers = route.controllers.addresses};
        configure.rules.contact_timeout = Seconds{10};
        route.say(host, configure);
    }

    TwoControllers route;
    ManualLoop loop;
    int orders = 0;
    Uplink uplink{
        "n1",
        route,
        loop,
        {.on_order = [this](const Order&) { ++orders; }, .on_connected = [] {}, .on_lost = [] {}}};
};

TEST_F(UplinkTest, FindsTheLeaderWithoutWaitingForADeadHost) {
    route.say("b", LeaderFound{6});
    EXPECT_TRUE(route.has_heard<ConnectAgent>("b"));
    EXPECT_TRUE(route.latest.at("a").link->is_closed);

    greet("b", 6);
    EXPECT_EQ(route.controllers.epoch, 6);
}

TEST_F(UplinkTest, DoesNotConnectToAnOlderLeader) {
    route.say("a", LeaderFound{4});
    loop.pass(Seconds{1});
    EXPECT_TRUE(route.has_heard<FindLeader>("a"));
}

TEST_F(UplinkTest, TakesNoOrderFromAnOlderEpoch) {
    route.say("a", LeaderFound{5});
    greet("a", 4);
    route.say("a", Stop{});
    EXPECT_EQ(orders, 0);
    EXPECT_EQ(route.controllers.epoch, 5);
}

TEST_F(UplinkTest, LeavesASilentLeaderForALaterOneBeforeTheContactTimeout) {
    route.say("a", LeaderFound{5});
    greet("a", 5);
    const auto first = route.latest.at("a").link;

    loop.pass(Seconds{2});
    uplink.tick();
    EXPECT_FALSE(first->is_closed);
    route.say("b", LeaderFound{6});
    EXPECT_TRUE(first->is_closed);
    EXPECT_TRUE(route.has_heard<ConnectAgent>("b"));
}

TEST_F(UplinkTest, ExpectsNoFailoverOnceTheLeaderHasRefusedThisHost) {
    EXPECT_TRUE(uplink.may_fail_over());
    route.say("a", LeaderFound{5});
    route.say("a", Error{.code = Code::denied, .message = "n1 has been removed"});
    EXPECT_FALSE(uplink.may_fail_over());
}

}  // namespace
}  // namespace berth::node
