#include "client/checks/syntax.h"

#include "support.h"

namespace berth::checks {
namespace {

TEST(BashVerdict, AShellThatFailsWithoutALineHasNotCheckedTheScript) {
    EXPECT_FALSE(finding_from_bash("", 0));
    for (const char* printed : {"", "bash: cannot allocate memory\n"})
        EXPECT_EQ(finding_from_bash(printed, 127).value_or(Finding{}).rule, "not-checked");
}

TEST(BashVerdict, AHereDocumentThatNeverEndsIsOnlyAWarning) {
    const Finding finding =
        finding_from_bash("bash: line 9: warning: here-document at line 2 is open\n", 0)
            .value_or(Finding{});
    EXPECT_EQ(finding.severity, Severity::warning);
    EXPECT_EQ(finding.line, 9);
}

}  // namespace
}  // namespace berth::checks
