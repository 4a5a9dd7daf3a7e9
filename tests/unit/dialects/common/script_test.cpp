// What every dialect shares: reading a script's bytes, telling its dialect, and the findings that
// docs/reference/checks.md lists for directives.

#include "dialects/common/exports.h"
#include "dialects/fixtures.h"

namespace berth::dialect_tests {
namespace {

using namespace std::string_view_literals;

TEST(Scripts, ReadTheSameHoweverTheyWereSaved) {
    for (const std::string_view bytes : {
             "#A\nb\n"sv,
             "#A\nb"sv,
             "#A\r\nb\r\n"sv,
             "#A\rb\r"sv,
             "\xEF\xBB\xBF#A\nb\n"sv,
             "\xFF\xFE#\0A\0\r\0\n\0b\0"sv,
             "\xFE\xFF\0#\0A\0\n\0b"sv,
             "\xFF\xFE\0\0#\0\0\0A\0\0\0\n\0\0\0b\0\0\0"sv,
         }) {
        EXPECT_EQ(Script::from_bytes("job.sh", bytes).text, "#A\nb\n") << printable(bytes);
    }
}

TEST(Scripts, KeepEveryByteThatIsNotUtf8) {
    constexpr std::string_view kLatin1 = "#!/bin/sh\n#SBATCH -J caf\xE9\necho \xFF\xC3 \xE9t\xE9\n";
    const Script script = Script::from_bytes("job.sh", kLatin1);
    const Draft draft = draft_job(Dialect::slurm, script, alice());
    EXPECT_EQ(draft.payload.script, kLatin1);
    EXPECT_EQ(draft.spec.name, "caf\xE9");
}

TEST(Scripts, ThatAreNotTextAreRefusedWithTheCause) {
    const Cases cases{
        {" \n\t\n", "empty"},
        {"\177ELF\2\1\1\0\0\0"sv, "binary file"},
        {"#\0!\0/\0b\0\n\0"sv, "UTF-16"},
        {"\0#\0!\0/\0b\0\n"sv, "UTF-16"},
        {"\xFF\xFE#\0\x3D\xD8"sv, "UTF-16"},
    };
    for (const Case& row : cases) {
        const Error error = error_from([&] { Script::from_bytes("job.sh", row.given); });
        EXPECT_TRUE(contains(error.message, row.expected)) << error.message;
        EXPECT_EQ(error.file, "job.sh");
        EXPECT_NE(error.fix, "");
    }
}

TEST(Scripts, AreInTheDialectThatHasMostDirectivesInTheirHeader) {
    const Cases cases{
        {"echo", "berth"},
        {"#SBATCH -J a", "slurm"},
        {"#PBS -N a", "pbs"},
        {"#BSUB -J a", "lsf"},
        {"#SBATCH -J a\n#PBS -N a\n#PBS -q b", "pbs"},
        {"#SBATCH -J a\necho\n#BSUB -J a\n#BSUB -q b", "slurm"},
        {"qsub <<END\n#PBS -N inner\nEND", "berth"},
        {"#PBS_O_WORKDIR is where it starts", "berth"},
    };
    for (const auto& [lines, expected] : cases)
        EXPECT_EQ(name_of(detect_dialect({.text = std::string(lines)})), expected) << lines;
}

TEST(Directives, TakePastedPunctuationForPlain) {
    expect_requests(Dialect::slurm, {{"#SBATCH \u2013-mem=14G", "memory=14336"},
                                     {"#SBATCH \u2014time=5", "time=300"},
                                     {"#SBATCH\u00A0-J\u00A0a", "name=a"}});
    expect_requests(Dialect::pbs,
                    {{"#PBS \u2013q gpu", "queue=gpu"}, {"#PBS \x96q gpu", "queue=gpu"}});
    expect_requests(Dialect::lsf, {{"#BSUB -R \u201Crusage[mem=2GB]\u201D", "memory=2048"}});
}

TEST(Directives, GetAFindingWhereTheyDoLessThanTheySeemTo) {
    const Cases in_slurm{
        {"#SBATCH -t 5", ""},
        {"echo\n#SBATCH -t 5", "skipped-directive@3"},
        {"  #SBATCH -t 5", "skipped-directive@2"},
        {"#SBATH -t 5", "skipped-directive@2"},
        {"#SBATCH --hint=nomultithread", "no-effect@2"},
        {"#SBATCH --gres=lscratch:50", "site-resource@2"},
        {"#SBATCH --gres=shard:1", "whole-gpu@2"},
        {"#SBATCH -t 5\n#PBS -N a", "other-dialect@3"},
        {"#SBATCH -o $HOME/log", "not-expanded@2"},
        {"ls \u2013l", "pasted-punctuation@2"},
        {"#SBATCH --mem=4", "tiny-memory@2"},
        {"#SBATCH --gres=gpu:1\n#SBATCH --gres=none", "no-gpu@3"},
        {"#SBATCH --export=ALL,UNSET", "unset-variable@2"},
        {"#SBATCH -n 1\n#SBATCH -N 2", "fewer-tasks-than-nodes@3"},
    };
    expect_findings(Dialect::slurm, in_slurm);

    const Cases in_pbs{
        {"#PBS -l walltime=1\n#PBS -l walltime=2", "repeated-resource@3"},
        {"#PBS -l jobfs=60GB", "site-resource@2"},
        {"#PBS -N a\n#SBATCH -J b", "other-dialect@3"},
    };
    expect_findings(Dialect::pbs, in_pbs);
}

TEST(Directives, ThatAreRefusedGetTheirLineAndAFix) {
    const Cases cases{
        {"#SBATCH --job-nmae=a", "did you mean '--job-name'?"},
        {"#SBATCH --queue=gpu", "did you mean '--partition'?"},
        {"#SBATCH --partition = gpu", "remove the blanks around '='"},
        {"#SBATCH --nodes=${N}", "variables are not expanded"},
        {"#SBATCH --cpus-per-task=<cores>", "fill in the placeholder"},
        {"#SBATCH -J \"a b", "add the closing \""},
    };
    for (const Case& row : cases) {
        const Error error = error_from([&] { draft_of(Dialect::slurm, row.given); });
        EXPECT_TRUE(error.fix.starts_with(row.expected)) << row.given << ": " << error.fix;
        EXPECT_EQ(error.place.line, 2) << row.given;
        EXPECT_EQ(error.source, row.given);
    }
}

TEST(Exports, LeaveOutWhatDescribesTheJobThatSubmits) {
    const Origin inside_a_job = alice({{"FOO", "1"},
                                       {"SLURM_JOB_ID", "7"},
                                       {"PBS_JOBID", "7.pbs1"},
                                       {"NCPUS", "8"},
                                       {"LSB_JOBID", "7"},
                                       {"CUDA_VISIBLE_DEVICES", "3"}});
    EXPECT_EQ(inherited_environment(inside_a_job), (Environment{{"FOO", "1"}}));
}

}  // namespace
}  // namespace berth::dialect_tests
