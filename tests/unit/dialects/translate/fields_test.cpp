// Goes through JobSpec's fields, and checks that each is translated as its declaration says.
#include <algorithm>

#include "base/format.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/fixtures.h"
#include "dialects/translate/translate.h"
#include "model/job_fields.h"

namespace berth::dialect_tests {
namespace {

// A script that sets one field.
struct FieldSample {
    std::string_view field;
    Dialect dialect;
    std::string_view directive;
    // The name of the field's value among facts_of(). If the prologue carries the field, then text
    // that the result must have.
    std::string_view sign;
};

constexpr auto kFieldSamples = std::to_array<FieldSample>({
    {"name", Dialect::slurm, "#SBATCH -J fit", "name"},
    {"queue", Dialect::slurm, "#SBATCH -p gpu", "queue"},
    {"account", Dialect::slurm, "#SBATCH -A lab", "account"},
    {"comment", Dialect::slurm, "#SBATCH --comment=second", "comment"},
    {"resources", Dialect::slurm, "#SBATCH -N 1 --gres=gpu:2", "gpus"},
    {"time_limit", Dialect::slurm, "#SBATCH -t 90", "time"},
    {"array", Dialect::slurm, "#SBATCH -a 1-8", "array"},
    {"array_limit", Dialect::slurm, "#SBATCH -a 1-8%2", "array_limit"},
    {"dependency", Dialect::slurm, "#SBATCH -d afterok:7", "dependency"},
    {"not_before", Dialect::slurm, "#SBATCH --begin=2027-02-03T09:30", "begin"},
    {"deadline", Dialect::slurm, "#SBATCH --deadline=2027-02-03T09:30", "deadline"},
    {"hold", Dialect::slurm, "#SBATCH -H", "hold"},
    {"program", Dialect::slurm, "#SBATCH -D /data/run", "/data/run"},
    {"streams", Dialect::slurm, "#SBATCH -o fit.log", "fit.log"},
    {"stopping", Dialect::slurm, "#SBATCH --signal=B:USR1@120", "warning_signal"},
    {"requeue", Dialect::slurm, "#SBATCH --no-requeue", "requeue"},
    {"mail", Dialect::slurm, "#SBATCH --mail-type=END", "mail"},
    {"cancel_if_hopeless", Dialect::slurm, "#SBATCH --kill-on-invalid-dep=yes",
     "cancel_if_hopeless"},
    {"precedes", Dialect::pbs, "#PBS -W depend=beforeok:7", "precedes"},
    {"qos", Dialect::slurm, "#SBATCH --qos=long", "qos"},
    {"reservation", Dialect::slurm, "#SBATCH --reservation=course", "reservation"},
    {"nice", Dialect::slurm, "#SBATCH --nice=50", "nice"},
    {"limits", Dialect::pbs, "#PBS -l cput=100", "cpu_time"},
    {"staging", Dialect::lsf, "#BSUB -E true", "pre_command"},
    {"requeue_codes", Dialect::lsf, "#BSUB -Q 3", "requeue_codes"},
    {"labels", Dialect::lsf, "#BSUB -g /sweep", "job_group"},
});

void expect_translated_as(Translation declared, const FieldSample& sample, Dialect to) {
    const Script script{.path = "job.sh",
                        .text = formatted("#!/bin/sh\n{}\ntrue\n", sample.directive)};
    const Draft draft = draft_job(sample.dialect, script, alice());
    const TranslatedScript result = translate(script, alice(), draft, {.dialect = to});
    const bool is_reported = std::ranges::any_of(result.findings, [](const Finding& finding) {
        return has_rule(finding, RuleId::not_carried) && finding.line == 2;
    });
    SCOPED_TRACE(result.text);

    if (declared == Translation::by_prologue) {
        EXPECT_TRUE(contains(result.text, sample.sign));
        EXPECT_FALSE(is_reported);
        return;
    }

    const std::string fact(sample.sign);
    const std::string wanted = variable(facts_of(draft.spec), fact);
    ASSERT_NE(wanted, variable(facts_of(draft_of(sample.dialect, "").spec), fact));
    const JobSpec got = draft_job(to, {.path = script.path, .text = result.text}, alice()).spec;
    EXPECT_EQ(is_reported, variable(facts_of(got), fact) != wanted);
    EXPECT_TRUE(is_reported || declared == Translation::carried);
}

void expect_field(std::string_view name, Translation declared) {
    SCOPED_TRACE(name);
    const auto* const sample = std::ranges::find(kFieldSamples, name, &FieldSample::field);
    ASSERT_EQ(sample != kFieldSamples.end(), declared != Translation::not_written)
        << "kFieldSamples must have exactly the fields that a directive can set";
    if (sample == kFieldSamples.end()) return;

    for (const Dialect to : {Dialect::slurm, Dialect::pbs, Dialect::lsf}) {
        if (to != sample->dialect) expect_translated_as(declared, *sample, to);
    }
}

TEST(TranslatedFields, EachSurvivesOrIsReportedAsLost) {
    each_field<kSpecFields>(
        [](auto at) { expect_field(decltype(at)::kField.name, decltype(at)::kField.translation); });
}

}  // namespace
}  // namespace berth::dialect_tests
