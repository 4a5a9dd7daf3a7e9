// berth run and submit.
#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/follow.h"
#include "apps/berth/submission.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/operations/remote_submission.h"
#include "client/operations/select_cluster.h"
#include "client/remote/cluster.h"
#include "dialects/native/native.h"

namespace berth::cli {
namespace {

constexpr std::array kRunOptions{kRunSite, kSync, kEmulate, kHelp};
constexpr std::array kSubmitOptions{kRunSite, kSync, kEmulate, kJson, kHelp};
constexpr std::string_view kJobOperands = "SCRIPT [ARGUMENT...] | -- COMMAND [ARGUMENT...]";

void remark_on_late_option(const Settings& options, const Script& script) {
    for (const auto& argument : script.arguments) {
        if (!argument.starts_with("--") || !options.knows(cut(argument, '=').before.substr(2)))
            continue;
        remark(in_quotes(argument) + " is passed to the script; berth's options go before it");
        return;
    }
}

// The script is read before any cluster is started, so that a mistake in it starts nothing.
class Submitter {
public:
    explicit Submitter(const CommandLine& line)
        : options_(line.settings),
          script_(script_for_berth(line)),
          draft_(operations::draft_for_berth(options_, script_, LsfHabits{})),
          foreign_(operations::foreign_cluster(options_)) {
        if (!line.separated) remark_on_late_option(options_, script_);
        if (foreign_) return;

        const Home home = Home::from_environment();
        ensure_cluster(home, options_);
        own_ = local_cluster(home);
        // LSF's memory units depend on the site, which is known only now.
        if (contains(script_.text, "#BSUB"))
            draft_ = operations::draft_for_berth(options_, script_, own_->describe().lsf);
    }

    Cluster& cluster() const {
        if (foreign_) return *foreign_;
        return *own_;
    }
    Receipt submit() const {
        return foreign_ ? operations::submit_remote(*foreign_, options_, script_,
                                                    stderr_observer(script_))
                        : submit_draft(*own_, draft_, script_);
    }

private:
    const Settings& options_;
    Script script_;
    Draft draft_;
    std::unique_ptr<remote::ForeignCluster> foreign_;
    std::unique_ptr<BerthCluster> own_;
};

int run_command(const CommandLine& line) {
    const Submitter submitter(line);
    const Fd interrupts = catch_interrupts();
    return follow_job(submitter.cluster(), {.id = submitter.submit().id}, interrupts);
}

int submit_command(const CommandLine& line) {
    const Submitter submitter(line);
    print_receipt(submitter.submit(), submitter.cluster(), line.settings);
    return 0;
}

}  // namespace

const Command kRunCommand{
    "run",
    {.command = "berth run",
     .operands = kJobOperands,
     .summary =
         "Run a job, show its output, and exit with its code.\n"
         "Starts a cluster if none is running. Ctrl-C cancels the job. The options override\n"
         "the script's #SBATCH, #PBS or #BSUB lines.",
     .options = native::job_options(),
     .shared_options = kRunOptions,
     .operands_end_options = true,
     .examples = "berth run train.sh\n"
                 "berth run --gpus 1 -- python train.py\n"
                 "berth run --gpus 1 --cpus 4 --mem 16G script-for-a-bigger-machine.sh"},
    run_command};

const Command kSubmitCommand{
    "submit",
    {.command = "berth submit",
     .operands = kJobOperands,
     .summary = "Queue a job and print its id.\nStarts a cluster if none is running.",
     .options = native::job_options(),
     .shared_options = kSubmitOptions,
     .operands_end_options = true,
     .examples =
         "berth submit train.sh\n"
         "berth submit --gpus 1 --array 1-20 -- sh -c 'python sweep.py $BERTH_ARRAY_INDEX'\n"
         "berth submit --after \"$(berth submit prepare.sh)\" train.sh"},
    submit_command};

}  // namespace berth::cli
