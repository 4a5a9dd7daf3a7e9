#include "protocol/tls/session.h"
#include "support.h"

namespace berth::tls {
namespace {

struct TlsTest : testing::Test {
    Authority authority{make_key()};
    std::string key = make_key();
    std::unique_ptr<Session> controller = Context::for_controller(authority).start();

    std::string certificate(const Authority& issuer, Use use) const {
        return issuer.issue({"gpu1", public_half(key), kNoon, kNoon + Seconds{60}}, use);
    }

    // What the controller's end reads when the node's says "secret".
    std::string heard_from(const Context& context) const {
        const auto node = context.start();
        node->encrypt("secret");
        std::string heard;
        for (int round = 0; round < 3; ++round) {
            const std::string on_the_wire = node->take_output();
            EXPECT_FALSE(contains(on_the_wire, "secret"));
            heard += controller->decrypt(on_the_wire);
            node->decrypt(controller->take_output());
        }
        return heard;
    }
};

TEST_F(TlsTest, ANodeIsKnownByItsCertificate) {
    EXPECT_EQ(
        heard_from(Context::for_node(authority.pin(), key, certificate(authority, Use::node))),
        "secret");
    const Identity peer = controller->peer().value_or(Identity{});
    EXPECT_EQ(peer.name, "gpu1");
    EXPECT_EQ(peer.expires, kNoon + Seconds{60});
}

TEST_F(TlsTest, AHostWithoutOneIsNobody) {
    EXPECT_EQ(heard_from(Context::for_node(authority.pin(), {}, {})), "secret");
    EXPECT_FALSE(controller->peer());
}

TEST_F(TlsTest, NothingIsSentToAControllerWithAnotherAuthority) {
    const auto context = Context::for_node(Authority(make_key()).pin(), {}, {});
    EXPECT_TRUE(contains(refusal_of([&] { heard_from(context); }).message, "not this cluster's"));
}

TEST_F(TlsTest, ACertificateOfAnotherAuthorityIsRefused) {
    const auto context =
        Context::for_node(authority.pin(), key, certificate(Authority(make_key()), Use::node));
    EXPECT_EQ(refusal_of([&] { heard_from(context); }).code, Code::denied);
}

TEST_F(TlsTest, ACertificateForTheOtherEndIsRefused) {
    const auto context =
        Context::for_node(authority.pin(), key, certificate(authority, Use::controller));
    EXPECT_EQ(refusal_of([&] { heard_from(context); }).code, Code::denied);
}

bool keys_agree(const std::string& name, const std::string& secret) {
    const Context context = Context::for_shared_keys();
    const auto caller = context.start_with_key(name, secret);
    const auto step_socket =
        context.accept_key([](std::string_view key) { return key == "7.1" ? "right" : ""; });
    try {
        for (int round = 0; round < 3; ++round) {
            step_socket->decrypt(caller->take_output());
            caller->decrypt(step_socket->take_output());
        }
    } catch (const Failure&) {
        return false;
    }
    return step_socket->established() && step_socket->key_name() == name;
}

TEST(SharedKeys, OpenOnlyTheirOwnAttempt) {
    EXPECT_TRUE(keys_agree("7.1", "right"));
    EXPECT_FALSE(keys_agree("7.1", "wrong"));
    EXPECT_FALSE(keys_agree("8.1", "right"));
    EXPECT_FALSE(keys_agree("8.1", ""));
}

TEST_F(TlsTest, ACertificateIsNoSubstituteForTheSharedKey) {
    const auto caller = Context::for_shared_keys().start_with_key("7.1", "right");
    controller->decrypt(caller->take_output());
    EXPECT_EQ(refusal_of([&] { caller->decrypt(controller->take_output()); }).code, Code::denied);
}

}  // namespace
}  // namespace berth::tls
