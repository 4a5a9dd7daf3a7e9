#include "steps/io/line_cutter.h"

#include "support.h"

namespace berth::steps {
namespace {

TEST(LineCutter, PassesOnlyWholeLinesAndLosesNoByte) {
    EXPECT_TRUE(rc::check([] {
        LineCutter plain("");
        LineCutter labelled("0: ");
        std::string given;
        std::string passed;
        std::string with_labels;
        for (int piece = any(0, 9); piece > 0; --piece) {
            const auto bytes = *rc::gen::container<std::string>(rc::gen::element('a', '\n', '\0'));
            given += bytes;
            passed += plain.cut(bytes);
            with_labels += labelled.cut(bytes);
            RC_ASSERT(passed.empty() || passed.ends_with('\n'));
        }
        RC_ASSERT(replaced("\n" + with_labels, "\n0: ", "\n") == "\n" + passed);
        RC_ASSERT(passed + plain.finish() == given);
    }));
}

}  // namespace
}  // namespace berth::steps
