#include "protocol/codec/codec.h"

#include "protocol/codec/version.h"
#include "protocol/messages/orders.h"
#include "protocol/messages/requests.h"
#include "support.h"

namespace berth {
namespace {

using namespace std::string_literals;

TEST(Codec, CarriesAnyBytes) {
    EXPECT_TRUE(rc::check([](const std::string& script, const std::string& value) {
        const auto copy = decode<Payload>(encode(Payload{script, {{"NAME", value}}}));
        RC_ASSERT(copy.script == script);
        RC_ASSERT(copy.environment.at("NAME") == value);
    }));
}

TEST(Codec, TellsZeroFromAbsentAndFromTheDefault) {
    Submission submission{.spec = {.resources = {.chunks = {{.cpus = 0}}}}};
    EXPECT_EQ(decode<Submission>(encode(submission)).spec.time_limit, std::nullopt);
    submission.spec.time_limit = Seconds{0};
    const JobSpec copy = decode<Submission>(encode(submission)).spec;
    EXPECT_EQ(copy.time_limit, Seconds{0});
    EXPECT_EQ(copy.resources.chunks.at(0).cpus, 0);
}

TEST(Codec, SkipsTheFieldsOfANewerRelease) {
    const std::string field_100 = "\xA2\x06\x03new";
    EXPECT_EQ(decode<Job>(field_100 + encode(Job{.id = 7})).id, 7);
}

TEST(Codec, ReadsDamagedMessagesOrRefusesThem) {
    const std::string whole = encode(Request(SubmitRequest{"key", asking(1, 5), {"true"}}));
    EXPECT_TRUE(rc::check([&](char byte) {
        std::string damaged = whole;
        damaged.at(static_cast<std::size_t>(any(0, static_cast<int>(whole.size()) - 1))) = byte;
        try {
            const std::string again = encode(decode<Request>(damaged));
            RC_ASSERT(encode(decode<Request>(again)) == again);
        } catch (const Failure& failure) {
            RC_ASSERT(failure.error().code != Code::internal);
        }
    }));
}

// The bytes in these tests are written by hand. A tag is (number << 3) | type, and a whole number n
// is sent as 2n.
TEST(Codec, ReadsAnAttemptFromTheNumbersThatItsFieldsHadInTheJob) {
    const std::string record =
        "\x08\x0e"         // 1: id 7
        "\x30\x06"         // 6: the attempt's number, 3
        "\x68\x04"         // 13: restarts, 2
        "\xa8\x01\x02"     // 21: is_guest
        "\xc2\x01\x03why"  // 24: why_ended
        "\xe8\x01\x02"s;   // 29: is_idle_exempt
    const auto job = decode<Job>(record);
    EXPECT_EQ(job.id, 7);
    EXPECT_EQ(job.attempt.number, 3);
    EXPECT_EQ(job.restarts, 2);
    EXPECT_TRUE(job.attempt.is_guest);
    EXPECT_EQ(job.attempt.why_ended, "why");
    EXPECT_TRUE(job.is_idle_exempt);
}

// Alternative 5 of an Order, a Heartbeat, with 9 in its field 1 and 3 in its field 2.
constexpr std::string_view kHeartbeat = "\x2a\x04\x08\x12\x10\x06";

std::string stating(int speaks, int oldest_peer) {
    return formatted("{}\xc0\x3e{}\xc8\x3e{}", kHeartbeat, static_cast<char>(2 * speaks),
                     static_cast<char>(2 * oldest_peer));
}

TEST(ProtocolVersions, FollowEveryMessageOnAConnection) {
    EXPECT_EQ(encode(Order(Heartbeat{.sent = Millis{9}, .epoch = 3})),
              stating(kOwnProtocol.speaks, kOwnProtocol.oldest_peer));
}

TEST(ProtocolVersions, LetInAPeerThatStatesNoneOrACompatibleOne) {
    for (const std::string& message : {std::string(kHeartbeat), stating(40, kOwnProtocol.speaks)})
        EXPECT_EQ(std::get<Heartbeat>(decode<Order>(message)).sent, Millis{9});
}

TEST(ProtocolVersions, RefuseAPeerThatNeedsANewerOneAndNameBoth) {
    const Error error = refusal_of([] { decode<Order>(stating(41, 40)); });
    EXPECT_EQ(error.code, Code::unsupported);
    EXPECT_TRUE(contains(error.message, formatted("speaks version {}", kOwnProtocol.speaks)));
    EXPECT_TRUE(contains(error.message, "needs version 40"));
}

TEST(ProtocolVersions, RefuseAPeerThatIsTooOld) {
    const Error error =
        refusal_of([] { require_compatible({.speaks = 2}, {.speaks = 5, .oldest_peer = 3}); });
    EXPECT_TRUE(contains(error.message, "speaks version 2"));
    EXPECT_TRUE(contains(error.message, "needs version 3"));
}

}  // namespace
}  // namespace berth
