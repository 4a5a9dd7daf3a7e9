#include "controller/core/delta.h"

#include <gtest/gtest.h>

#include "support.h"

namespace berth::controller {
namespace {

// Few letters, so that runs repeat.
std::string any_text(int most_length) {
    std::string text;
    for (int left = any(0, most_length); left > 0; --left)
        text += static_cast<char>(any(0, 3) * 85);
    return text;
}

TEST(Delta, GivesBackEveryStringWhateverFollowsIt) {
    EXPECT_TRUE(rc::check([] {
        DeltaEncoder encoder;
        std::vector<std::pair<std::string, DeltaString>> kept;
        std::string text = any_text(600);
        for (int round = 0; round < 5; ++round) {
            kept.emplace_back(text, encoder.encode(text));
            text.replace(static_cast<std::size_t>(any(0, static_cast<int>(text.size()))),
                         static_cast<std::size_t>(any(0, 400)), any_text(40));
        }
        for (const auto& [original, delta] : kept) RC_ASSERT(delta.whole() == original);
    }));
}

std::string numbers_from(int first, int count) {
    std::string text;
    for (int number = first; number < first + count; ++number) text += formatted("{} ", number);
    return text;
}

TEST(Delta, DoesNotKeepALongBaseForAShortString) {
    DeltaEncoder encoder;
    encoder.encode(numbers_from(1000, 5000));
    const std::string text = numbers_from(1000, 50);
    const DeltaString delta = encoder.encode(text);
    EXPECT_EQ(delta.whole(), text);
    EXPECT_EQ(delta.base_size(), text.size());
}

TEST(Delta, KeepsLittleMoreThanWhatDiffers) {
    DeltaEncoder encoder;
    encoder.encode(numbers_from(1000, 50) + "sweep-1" + numbers_from(2000, 50));
    const std::string text = numbers_from(1000, 50) + "sweep-22" + numbers_from(2000, 50);
    const DeltaString delta = encoder.encode(text);
    EXPECT_EQ(delta.whole(), text);
    EXPECT_LT(delta.own_size(), 40U);
}

TEST(Delta, KeepsALongStretchThatTheBaseLacks) {
    DeltaEncoder encoder;
    encoder.encode(numbers_from(1000, 400));
    const std::string text =
        numbers_from(1000, 200) + std::string(600, 'x') + numbers_from(1200, 200);
    const DeltaString delta = encoder.encode(text);
    EXPECT_EQ(delta.whole(), text);
    EXPECT_GT(delta.own_size(), 600U);
}

TEST(Delta, KeepsAStringThatIsTooLargeForABaseAsItIs) {
    const std::string text = numbers_from(100'000, 20'000);
    const DeltaString delta = DeltaEncoder().encode(text);
    EXPECT_EQ(delta.whole(), text);
    EXPECT_EQ(delta.own_size(), text.size());
}

}  // namespace
}  // namespace berth::controller
