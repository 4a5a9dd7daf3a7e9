#include "protocol/codec/codec.h"
#include "protocol/messages/requests.h"
#include "protocol/wire/frame.h"
#include "support.h"

namespace berth {
namespace {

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

TEST(Frames, SurviveBeingCutAnywhere) {
    EXPECT_TRUE(rc::check([](const Strings& sent) {
        std::string stream;
        for (const auto& message : sent) stream += framed(message);
        FrameReader reader;
        Strings received;
        for (std::size_t at = 0; at < stream.size();) {
            const auto length = static_cast<std::size_t>(any(1, 90));
            reader.feed(stream.substr(at, length));
            at += length;
            while (const auto message = reader.next()) received.push_back(*message);
        }
        RC_ASSERT(received == sent);
    }));
}

TEST(Frames, RefuseAHugeLengthAtOnce) {
    FrameReader reader;
    reader.feed("\xFF\xFF\xFF\xFF");
    EXPECT_EQ(refusal_of([&] { reader.next(); }).code, Code::too_large);
}

}  // namespace
}  // namespace berth
