#include "protocol/wire/frame.h"

#include "support.h"

namespace berth {
namespace {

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
