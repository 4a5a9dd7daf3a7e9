// srun. Inside a job it runs a step; outside, it queues a job that runs srun again.
#include <sys/stat.h>

#include <cerrno>

#include "base/files.h"
#include "base/format.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drop_in.h"
#include "cli/follow.h"
#include "cli/step_runner.h"
#include "cli/step_share.h"
#include "cli/submission.h"
#include "dialect/slurm/slurm.h"

namespace berth {
namespace {

// Making a folder is atomic, so steps that start together get different numbers.
int next_step_number(const std::string& job_folder) {
    for (int number = 0;; ++number) {
        const std::string mark = formatted("{}/step.{}", job_folder, number);
        if (mkdir(mark.c_str(), 0700) == 0) return number;
        if (errno != EEXIST) fail_errno("make the folder", mark);
    }
}

int run_in_new_job(const CommandLine& line, const Strings& arguments, Cluster& cluster) {
    Strings words{Installation().drop_ins() + "/srun"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const Script script = Script::from_words(words);
    Draft draft =
        draft_job(Dialect::slurm, script, slurm::allocation_for(line.settings), current_origin());
    slurm::make_one_step_job(draft, line.operands);
    const Fd interrupts = catch_interrupts();
    return follow_job(cluster, {.id = submit_draft(cluster, draft, script).id}, interrupts);
}

}  // namespace

int srun(const Strings& arguments) {
    const DropIn command{slurm::srun_grammar(), slurm::kVersionLine, slurm::refusal, true};
    return command.run(arguments, [&](const CommandLine& line, Cluster& cluster) {
        require_operands(line, 1, arguments.size());
        const Environment environment = own_environment();
        const std::string job_folder = variable(environment, kJobFolderVariable);
        if (job_folder.empty()) return run_in_new_job(line, arguments, cluster);
        // A job that waited for another could wait for ever on a machine that it fills.
        if (!environment.contains("SLURM_JOB_ID")) {
            fail(Code::unsupported, "srun was called in a job that is not a Slurm job",
                 "add an #SBATCH line to the script, or submit it with --dialect slurm");
        }
        slurm::Step step =
            slurm::plan_step(line.settings, environment, next_step_number(job_folder));
        for (const auto& warning : step.warnings)
            print_error(formatted("srun: warning: {}\n", warning));
        const Fd share = take_share(step, job_folder);
        return run_step(step, line.operands);
    });
}

}  // namespace berth
