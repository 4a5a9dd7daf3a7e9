// "# berth:" lines, which mean the same in every dialect.

#include "dialects/fixtures.h"

namespace berth::dialect_tests {
namespace {

TEST(OwnLines, AskForFeaturesInEitherForm) {
    for (const Dialect dialect : {Dialect::berth, Dialect::slurm, Dialect::pbs, Dialect::lsf}) {
        const Draft draft = draft_of(dialect,
                                     "# berth: snapshot  # the code\n"
                                     "  # berth: --retry=3 --continue 2\n"
                                     "# berth: retry_on = 75\n# berth: retry-on 1-2\n"
                                     "# berth: signal TERM@10m\n"
                                     "# berth: env GREETING='a #b'");
        const JobSpec& spec = draft.spec;
        EXPECT_TRUE(spec.snapshot);
        EXPECT_EQ(spec.repeats.retries, 3);
        EXPECT_EQ(spec.repeats.continuations, 2);
        EXPECT_EQ(spec.repeats.retry_codes, (std::vector{1, 2, 75}));
        EXPECT_EQ(spec.stopping.warning.value_or(Warning{}).before_limit, Seconds{600});
        EXPECT_EQ(variable(draft.payload.environment, "GREETING"), "a #b");
    }
}

TEST(OwnLines, TakeAHealthCheckAsItIsWritten) {
    const Cases cases{
        {"test -e \"$TMPDIR/a b\" && true", "test -e \"$TMPDIR/a b\" && true"},
        {"localhost:80/up",
         "curl --fail --silent --show-error --globoff --noproxy '*' --output /dev/null "
         "localhost:80/up"},
        {"'pgrep -f serve'", "pgrep -f serve"},
        {"http://localhost:8000/up?a=1&b",
         "curl --fail --silent --show-error --globoff --noproxy '*' --output /dev/null "
         "'http://localhost:8000/up?a=1&b'"},
    };
    for (const auto& [given, expected] : cases) {
        const JobSpec spec =
            draft_of(Dialect::pbs, "# berth: health-check " + std::string(given)).spec;
        EXPECT_EQ(spec.health_check.value_or(ServiceCheck{}).command, expected);
        EXPECT_TRUE(spec.repeats.is_service);
    }
}

TEST(OwnLines, AreRefusedAtTheirLine) {
    const Cases cases{
        {"retry", "takes one value"},
        {"retry many", "many"},
        {"retry 5000", "1000"},
        {"snapshot yes", "takes no value"},
        {"retry-on 75", "not how often"},
        {"--retry 1 --retry-on 0", "0"},
        {"--service --retry 2", "without limit"},
        {"health-start 1h", "with a health check"},
        {"signal KILL", "no program can handle"},
        {"env 1X=2", "NAME=VALUE"},
        {"continue 3\n#SBATCH --no-requeue", "must not run twice"},
    };
    for (const auto& [given, expected] : cases) {
        const std::string lines = "# berth: " + std::string(given);
        const Error error = error_from([&] { draft_of(Dialect::slurm, lines); });
        EXPECT_TRUE(contains(error.message + error.fix, expected))
            << given << ": " << error.message;
        EXPECT_EQ(error.place.line, 2) << given;
    }
}

TEST(OwnLines, WarnOfANameThatDoesNothing) {
    expect_findings(Dialect::slurm, {{"# berth: snapshto", "unknown-name@2"},
                                     {"# berth: gpus 2", "unknown-name@2"},
                                     {"#berth: snapshot", "skipped-directive@2"},
                                     {"#BERTH --retry 1", "skipped-directive@2"},
                                     {"## berth: snapshot", ""},
                                     {"# berth: ignore fixed-port", ""},
                                     {"# berth: any-architecture", ""},
                                     {"# berth: written by the group's template", ""}});
}

}  // namespace
}  // namespace berth::dialect_tests
