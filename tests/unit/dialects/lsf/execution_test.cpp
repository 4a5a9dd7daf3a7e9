// bsub's options for what happens on the node.
#include "dialects/fixtures.h"

namespace berth::dialect_tests {
namespace {

TEST(LsfExecution, LimitsAreInMinutesAndKilobytes) {
    const Cases cases{
        {"#BSUB -c 1:30", "cpu_time=5400; ulimit_t=5400; !time"},
        {"#BSUB -C 0 -D 2 -S 4 -F 8", "ulimit_c=0; ulimit_d=2048; ulimit_s=4096; ulimit_f=8192"},
        {"#BSUB -v 2GB -p 10 -T 20", "virtual_memory=2048; processes=10; threads=20"},
    };
    expect_requests(Dialect::lsf, cases);
}

TEST(LsfExecution, CopiesGoTheWayOfTheirOperator) {
    const Cases cases{
        {R"(#BSUB -f "a > b")", "transfers=b < :a"},
        {R"(#BSUB -f "a <")", "transfers=a > :a"},
        {R"(#BSUB -f "log << part")", "transfers=part >> :log"},
        {R"(#BSUB -f "a <> b" -f "c > d")", "transfers=b < :a, b > :a, d < :c"},
    };
    expect_requests(Dialect::lsf, cases);
    EXPECT_EQ(error_from([] { draft_of(Dialect::lsf, R"(#BSUB -f "a>b")"); }).code,
              Code::bad_value);
}

TEST(LsfExecution, RequeueCodesMayBeAllButSome) {
    const Cases cases{
        {R"(#BSUB -Q "3 4 5")", "requeue_codes=3-5"},
        {R"x(#BSUB -Q "EXCLUDE(9)")x", "requeue_codes=9"},
        {R"(#BSUB -Q "all ~1 ~2")", "requeue_codes=3-255"},
    };
    expect_requests(Dialect::lsf, cases);
}

}  // namespace
}  // namespace berth::dialect_tests
