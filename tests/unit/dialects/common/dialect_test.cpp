
#include <array>

#include "dialects/dispatch/dispatch.h"
#include "support.h"

namespace berth {
namespace {

Draft drafted(const std::string& directives) {
    const Script script = Script::from_bytes("job.sh", "#!/bin/sh\n" + directives + "\ntrue\n");
    const Origin origin{.host = "login", .folder = "/work", .home = "/home/user", .now = kNoon};
    return draft_job(detect_dialect(script), script, origin);
}

std::int64_t seconds_of(const std::string& directive) {
    return drafted(directive).spec.time_limit.value_or(Seconds{-1}).count();
}

TEST(TimeLimits, MeanSomethingElseInEachDialect) {
    EXPECT_EQ(seconds_of("#SBATCH -t 90"), 90 * 60);
    EXPECT_EQ(seconds_of("#PBS -l walltime=90"), 90);
    EXPECT_EQ(seconds_of("#BSUB -W 90"), 90 * 60);
    EXPECT_EQ(seconds_of("#SBATCH -t 4:00"), 4 * 60);
    EXPECT_EQ(seconds_of("#PBS -l walltime=4:00"), 4 * 60);
    EXPECT_EQ(seconds_of("#BSUB -W 4:00"), 4 * 3600);
}

TEST(TimeLimits, RoundUpToAMinuteInSlurm) {
    EXPECT_EQ(seconds_of("#SBATCH -t 0:1"), 60);
    EXPECT_EQ(seconds_of("#SBATCH -t 1-2:3:4"), 86400 + 7200 + 240);
    EXPECT_EQ(seconds_of("#SBATCH -t 0:90:90"), 92 * 60);
    for (const std::string none : {"0", "0-0", "-1", "infinite", "UNLIMITED"}) {
        EXPECT_EQ(seconds_of("#SBATCH --time=" + none), 0) << none;
    }
}

TEST(StartTimes, RollForwardOnceTheyHavePassed) {
    using std::chrono::hours;
    EXPECT_EQ(drafted("#SBATCH --begin=now+1hour").spec.not_before, kNoon + hours{1});
    EXPECT_EQ(drafted("#SBATCH --begin=16:00").spec.not_before, kNoon + hours{4});
    EXPECT_EQ(drafted("#SBATCH --begin=4pm").spec.not_before, kNoon + hours{4});
    EXPECT_EQ(drafted("#SBATCH --begin=01/31/27-10:00").spec.not_before, kNoon + hours{22});
    EXPECT_EQ(drafted("#SBATCH --begin=2027-01-31").spec.not_before, kNoon + hours{12});
    EXPECT_EQ(drafted("#PBS -a 1100").spec.not_before, kNoon + hours{23});
    EXPECT_EQ(drafted("#BSUB -b 1:31:12:00").spec.not_before, kNoon + hours{24});
}

TEST(Directives, AreCutIntoWordsAsSlurmCutsThem) {
    EXPECT_EQ(drafted("#SBATCH -J a#b").spec.name, "a");
    EXPECT_EQ(drafted("#SBATCH -J a\\#b").spec.name, "a#b");
    EXPECT_EQ(drafted("#SBATCH --job-name=a\"b c\"d").spec.name, "ab cd");
    EXPECT_EQ(drafted("#SBATCH -J=x").spec.name, "=x");
    EXPECT_EQ(refusal_of([] { drafted("#SBATCH -J a b"); }).code, Code::stray_word);
    EXPECT_EQ(refusal_of([] { drafted("#SBATCH -J \"a b"); }).code, Code::bad_quoting);
    EXPECT_EQ(refusal_of([] { drafted("#SBATCH --tim=5"); }).code, Code::ambiguous_option);
}

TEST(Directives, MustBeRightEvenIfALaterOneWins) {
    EXPECT_EQ(refusal_of([] { drafted("#SBATCH -t soon\n#SBATCH -t 5"); }).place.line, 2);
}

TEST(Dependencies, OfLsfAreTrees) {
    const Dependency tree =
        drafted("#BSUB -w 'done(1) && (exit(2) || !started(3))'").spec.dependency;
    const auto given = [&](std::array<Truth, 3> truths) {
        return evaluate(tree, [&](const Condition& condition) {
            return truths.at(static_cast<std::size_t>(condition.job.id - 1));
        });
    };
    EXPECT_EQ(given({Truth::yes, Truth::no, Truth::no}), Truth::yes);
    EXPECT_EQ(given({Truth::yes, Truth::no, Truth::yes}), Truth::no);
    EXPECT_EQ(given({Truth::undecided, Truth::yes, Truth::yes}), Truth::undecided);
}

// An option of the dialect, with a value spliced from pieces of real ones.
std::string any_directive(Dialect dialect) {
    const Strings pieces = items(
        "0 1 2 16 1000000 999999999999 - : , = + . [ ] ( ) % ! && || \" ' \\ # / * G gb gpu a100 "
        "select= ncpus= ngpus= mem= nodes= ppn= mpiprocs= place= walltime= depend= afterok: "
        "rusage[ span[ select[ ptile= hosts= num= /task done( exit( numdone( now \u2013 \xFF",
        " ");
    const Grammar& grammar = conventions_of(dialect).grammar;
    Strings options;
    grammar.each_option([&](const Option& option) {
        if (option.support == Support::honoured) options.push_back(grammar.spelling(option));
    });
    std::string line = conventions_of(dialect).syntax(Settings(grammar), {}).prefix;
    line += formatted(" {} ", *rc::gen::elementOf(options));
    for (int left = any(0, 6); left > 0; --left) line += *rc::gen::elementOf(pieces);
    return line + "\n";
}

TEST(AnyDirective, IsAcceptedOrRefusedWithAFileAndAFix) {
    for (const Dialect dialect : {Dialect::slurm, Dialect::pbs, Dialect::lsf}) {
        EXPECT_TRUE(rc::check([&] {
            for (int round = 0; round < 10; ++round) {
                const std::string lines = any_directive(dialect) + any_directive(dialect);
                try {
                    RC_ASSERT(drafted(lines).spec.resources.pieces() > 0);
                } catch (const Failure& failure) {
                    const Error& error = failure.error();
                    RC_LOG() << lines << error.message << "\n";
                    RC_ASSERT(error.code != Code::internal && !error.fix.empty());
                    RC_ASSERT(error.file == "job.sh");
                }
            }
        }));
    }
}

}  // namespace
}  // namespace berth
