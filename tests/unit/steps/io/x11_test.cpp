#include "steps/io/x11.h"

#include "support.h"

namespace berth::steps {
namespace {

TEST(X11, ReadsAGreetingInEitherByteOrderOnlyOnceItIsWhole) {
    using namespace std::string_literals;
    for (const std::string& version : {"l\0\13\0\0\0"s, "B\0\0\13\0\0"s}) {
        const std::string bytes = x11::make_greeting(version, "0123456789abcdef");
        EXPECT_EQ(bytes.substr(6, 4), version[0] == 'B' ? "\0\22\0\20"s : "\22\0\20\0"s);
        EXPECT_FALSE(x11::read_greeting(bytes.substr(0, bytes.size() - 1)));
        const auto greeting = x11::read_greeting(bytes + "more").value_or(x11::Greeting{});
        EXPECT_EQ(greeting.cookie, "0123456789abcdef");
        EXPECT_EQ(greeting.length, 48U);
    }
}

}  // namespace
}  // namespace berth::steps
