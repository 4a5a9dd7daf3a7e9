// What a translation writes, and what it says that it has lost.
#include <algorithm>

#include "base/format.h"
#include "dialects/fixtures.h"
#include "dialects/native/native.h"
#include "dialects/translate/translate.h"

namespace berth::dialect_tests {
namespace {

using enum Dialect;

struct TranslationCase {
    Dialect from;
    Dialect to;
    std::string_view given;  // the script's lines, from its second
    std::string_view expected;
};

TranslatedScript translated(const TranslationCase& row) {
    const Script script{.path = "job.sh", .text = formatted("#!/bin/bash\n{}\ntrue\n", row.given)};
    return translate(script, alice(), draft_job(row.from, script, alice()), {.dialect = row.to});
}

// Each case expects lines that the result must have, whole and in any order.
void expect_lines(std::initializer_list<TranslationCase> rows) {
    for (const TranslationCase& row : rows) {
        SCOPED_TRACE(row.given);
        const std::string text = translated(row).text;
        for (const auto line : split(row.expected, "\n"))
            EXPECT_TRUE(contains(text, formatted("\n{}\n", line))) << line << " is not in\n"
                                                                   << text;
    }
}

// Each case expects its findings as "LINE RULE: MESSAGE", one on a line.
void expect_reports(std::initializer_list<TranslationCase> rows) {
    for (const TranslationCase& row : rows) {
        SCOPED_TRACE(row.given);
        Strings lines;
        for (const Finding& finding : translated(row).findings)
            lines.push_back(formatted("{} {}: {}", finding.line, finding.rule, finding.message));
        EXPECT_EQ(join(lines, "\n"), row.expected);
    }
}

TEST(TranslatedResources, KeepScratchSpaceAndReportWhatIsOneSitesOwn) {
    expect_lines({
        {slurm, lsf, "#SBATCH --tmp=50G", "#BSUB -R \"rusage[tmp=50G/host]\""},
        {lsf, slurm, "#BSUB -R rusage[tmp=2048]", "#SBATCH --tmp=2G"},
    });
    expect_reports({
        {slurm, lsf, "#SBATCH -J a\n#SBATCH -L matlab:2",
         "3 not-carried: the licence 'matlab' is one site's own, and is not carried over"},
        {slurm, pbs, "#SBATCH --gres=shard:2",
         "2 not-carried: a share of a GPU is not carried over, so the job asks for a whole one"},
        {lsf, slurm, "#BSUB -gpu mig=3",
         "2 not-carried: the MIG slice is not carried over to Slurm: 3g"},
        {slurm, slurm, "#SBATCH -L matlab --gres=shard:2,fpga:1", ""},
    });
}

TEST(TranslatedResources, ReachTheSchedulerWhenAnOptionChangesTheRest) {
    static const Grammar kRun{.command = "berth run", .options = native::job_options()};
    const std::initializer_list<TranslationCase> rows{
        {slurm, slurm, "#SBATCH --gres=shard:2,fpga:1", "--gres=shard:2,fpga:1"},
        {pbs, pbs, "#PBS -l select=2:fpga=1", "select=1:ncpus=4:mpiprocs=2:ompthreads=2:fpga=2"},
        {lsf, lsf, "#BSUB -gpu mode=shared:gmem=6G:mig=3/1", "mode=shared:gmem=6G:mig=3/1"},
        {berth, slurm, "", "--licenses=matlab:2"},
        {berth, pbs, "", "-l matlab=2"},
        {berth, lsf, "", "rusage[matlab=2]"},
    };
    for (const TranslationCase& row : rows) {
        const Script script{.path = "job.sh",
                            .text = formatted("#!/bin/sh\n{}\ntrue\n", row.given)};
        Draft draft = draft_job(row.from, script, alice());
        native::apply_overrides(command_line_of(kRun, "--cpus 4 --license matlab:2").settings,
                                draft);
        const TranslatedScript result = translate(script, alice(), draft, {.dialect = row.to});
        EXPECT_TRUE(contains(result.text, row.expected)) << result.text;
        EXPECT_FALSE(contains(rules_and_lines(result.findings), "not-carried")) << result.text;
    }
}

TEST(TranslatedDirectives, ForSlurm) {
    expect_lines({
        {pbs, slurm, "#PBS -l select=2:ncpus=8:mpiprocs=4:ngpus=2:mem=16gb\n#PBS -l place=scatter",
         "#SBATCH --nodes=2\n#SBATCH --ntasks-per-node=4\n#SBATCH --cpus-per-task=2\n"
         "#SBATCH --gres=gpu:2\n#SBATCH --mem=16G"},
        {pbs, slurm, "#PBS -l walltime=01:30:00", "#SBATCH --time=01:30:00"},
        {pbs, slurm, "#PBS -J 1-9:2", "#SBATCH --array=1-9:2"},
        {pbs, slurm, "#PBS -W depend=afterok:7", "#SBATCH --dependency=afterok:7"},
        {pbs, slurm, "#PBS -r n", "#SBATCH --no-requeue"},
        {pbs, slurm, "#PBS -m be -M a@example.org",
         "#SBATCH --mail-type=BEGIN,END\n#SBATCH --mail-user=a@example.org"},
        {lsf, slurm, "#BSUB -W 90", "#SBATCH --time=01:30:00"},
        {lsf, slurm, "#BSUB -J fit[1-8]%2", "#SBATCH --job-name=fit\n#SBATCH --array=1-8%2"},
        {lsf, slurm, "#BSUB -w 'done(7) || exit(8)'",
         "#SBATCH --dependency=\"afterok:7?afternotok:8\""},
        {lsf, slurm, "#BSUB -o out.%J", "#SBATCH --output=out.%j\n#SBATCH --open-mode=append"},
    });
}

TEST(TranslatedDirectives, ForPbs) {
    expect_lines({
        {slurm, pbs, "#SBATCH -N 2 --ntasks-per-node=4 --gres=gpu:2 --mem=16G",
         "#PBS -l select=2:ncpus=4:mpiprocs=4:ompthreads=1:ngpus=2:mem=16gb\n#PBS -l "
         "place=scatter"},
        {slurm, pbs, "#SBATCH -t 1-00:00", "#PBS -l walltime=24:00:00"},
        {slurm, pbs, "#SBATCH -A lab", "#PBS -A lab\n#PBS -P lab"},
        {slurm, pbs, "#SBATCH -a 0-9", "#PBS -J 0-9\n#PBS -r y"},
        {slurm, pbs, "#SBATCH -a 1,5,9,20", "#PBS -J 1-4"},
        {slurm, pbs, "#SBATCH -H", "#PBS -h\n#PBS -V"},
        {lsf, pbs, "#BSUB -w 'ended(7)'", "#PBS -W depend=afterany:7"},
    });
}

TEST(TranslatedDirectives, ForLsf) {
    expect_lines({
        {slurm, lsf, "#SBATCH -N 2 --ntasks-per-node=4 --gres=gpu:2 --mem=16G",
         "#BSUB -n 8\n#BSUB -R \"span[ptile=4]\"\n#BSUB -R \"rusage[mem=16GB/host]\"\n"
         "#BSUB -gpu num=2/host:j_exclusive=yes"},
        {slurm, lsf, "#SBATCH -t 90", "#BSUB -W 1:30"},
        {slurm, lsf, "#SBATCH -J fit -a 0-3", "#BSUB -J \"fit[1-4]\""},
        {slurm, lsf, "#SBATCH --signal=B:USR1@120", "#BSUB -wa USR1\n#BSUB -wt 0:02"},
        {slurm, lsf, "#SBATCH -o out.%j", "#BSUB -oo out.%J"},
        {pbs, lsf, "#PBS -W depend=afterok:7,afternotok:8", "#BSUB -w \"done(7) && exit(8)\""},
    });
}

TEST(TranslatedPrologue, CarriesTheProgramAndItsStreams) {
    expect_lines({
        {pbs, slurm, "#PBS -N fit", "cd || exit\nexport PBS_O_WORKDIR=\"$SLURM_SUBMIT_DIR\""},
        {pbs, slurm, "#PBS -W umask=027", "umask 027"},
        {pbs, lsf, "#PBS -v RATE=0.1", "export RATE=0.1"},
        {slurm, pbs, "#SBATCH -J fit", "cd \"$PBS_O_WORKDIR\" || exit"},
        {slurm, lsf, "#SBATCH -D /data/run", "cd -- \"/data/run\" || exit"},
        {slurm, lsf, "#SBATCH -i in.txt", "exec <\"in.txt\""},
        {slurm, pbs, "#SBATCH -o out.%j", "exec >\"out.${PBS_JOBID%%[!0-9]*}\" 2>&1"},
        {slurm, lsf, "#SBATCH -a 0-3", "export SLURM_ARRAY_TASK_ID=\"$((LSB_JOBINDEX - 1))\""},
    });
}

TEST(TranslationLosses, NameWhatIsLostAndItsLine) {
    expect_reports({
        {slurm, pbs, "#SBATCH -J fit\n#SBATCH -t 60", ""},
        {slurm, pbs, "#SBATCH -J fit\n#SBATCH --qos=long",
         "3 not-carried: the QOS is not carried over to PBS: long"},
        {slurm, pbs, "#SBATCH --reservation=r --qos=long",
         "2 not-carried: the QOS is not carried over to PBS: long\n"
         "2 not-carried: the reservation is not carried over to PBS: r"},
        {slurm, pbs, "#SBATCH -p a,b", "2 not-carried: in PBS, the queue is a and not a,b"},
        {slurm, lsf, "#SBATCH --mail-type=REQUEUE",
         "2 not-carried: mail on a requeue is not carried over to LSF"},
        {slurm, lsf, "#SBATCH -d singleton",
         "2 not-carried: the dependency is not carried over to LSF: singleton"},
        {slurm, lsf, "#SBATCH --hint=nomultithread", "2 not-carried: --hint is not carried over"},
        {slurm, lsf, "#SBATCH --overcommit",
         "2 not-carried: --overcommit is not carried over to LSF"},
        {pbs, slurm, "#PBS -l jobfs=10gb",
         "2 not-carried: the resource 'jobfs' is one site's own, and is not carried over"},
        {pbs, slurm, "#PBS -N fit\nqstat", "3 not-carried: qstat is not a command under Slurm"},
        {lsf, pbs, "#BSUB -J fit\necho $LSB_EXEC_CLUSTER",
         "3 not-carried: $LSB_EXEC_CLUSTER is not set under PBS"},
    });
}

TEST(TranslationLosses, AnAdaptationIsNotALoss) {
    expect_reports({
        {slurm, lsf, "#SBATCH -n 2 -c 4",
         "2 adapted: LSF has slots and no tasks, so each of the 8 CPUs is a slot"},
        {slurm, lsf, "#SBATCH -a 0-3",
         "2 adapted: LSF numbers the tasks 1-4 in its listings and file names; the script still "
         "sees 0-3"},
    });
}

TEST(TranslationLosses, ALostDirectiveStaysAsAComment) {
    expect_lines({{slurm, pbs, "#SBATCH --qos=long", "# In Slurm: --qos=long"}});
}

}  // namespace
}  // namespace berth::dialect_tests
