// The table of subcommands, with their options and help.
#include "apps/berth/commands.h"

#include <array>

#include "apps/berth/foreign/commands.h"
#include "base/format.h"
#include "dialects/native/native.h"

namespace berth {
namespace {

constexpr Option kRunSite{"site", 0, "NAME|FILE",
                          "send it to this Slurm, PBS or LSF site, or run this site here"};
constexpr Option kSync{"sync", 0, "",
                       "first carry this folder, and any --container image, to a site behind ssh"};
constexpr std::array kRunOptions{kRunSite, kSync, kEmulate, kHelp};
constexpr std::array kSubmitOptions{kRunSite, kSync, kEmulate, kJson, kHelp};
constexpr std::array kStartOptions{kSite, kEmulate, kJson, kHelp};
constexpr std::array kQueueOptions{
    Option{"all", 'a', "", "add the jobs that finished in the last week"},
    Option{"user", 'u', "NAME|all", "whose jobs (default: all, but yours on another scheduler)"},
    kOnSite,
    Option{"all-sites", 0, "", "on all your sites at once"},
    Option{"wait", 0, "DURATION", "how long to wait for each of those (default: 10s)"},
    kJson,
    kHelp};
constexpr std::array kLogsOptions{
    Option{"follow", 'f', "", "keep showing output until the job ends"}, kOnSite, kHelp};
constexpr std::array kActOptions{Option{"all", 0, "", "every job of yours that this applies to"},
                                 kOnSite, kJson, kHelp};
constexpr std::array kTranslateOptions{
    Option{"to", 0, "slurm|pbs|lsf", "the scheduler to write it for"},
    Option{"site", 0, "NAME|FILE",
           "the site that it was written for, if LSF's memory units are that site's own"},
    kHelp};
constexpr std::array kFetchOptions{
    Option{"to", 0, "FOLDER", "where to put them (default: where the job was submitted from)"},
    Option{"site", 0, "NAME", "the job's site (default: the one that it was sent to)"}, kHelp};
constexpr std::array kDownOptions{
    Option{"cancel", 0, "", "cancel every job first, and wait for them"}, kJson, kHelp};

constexpr Option kNode{"node", 0, "NAME", "which of the job's nodes (default: the first)"};
constexpr std::array kShellOptions{
    Option{"x11", 'X', "", "forward the X display"}, kNode, kRunSite, kSync, kEmulate, kHelp};
constexpr std::array kAttachOptions{kHelp};
constexpr std::array kForwardOptions{
    Option{"local", 'L', "PORT", "the port here (default: the same, or else a free one)"}, kNode,
    kHelp};

constexpr std::string_view kJobOperands = "SCRIPT [ARGUMENT...] | -- COMMAND [ARGUMENT...]";

const auto kCommands = std::to_array<Command>({
    {"run",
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
     run_command},
    {"submit",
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
     submit_command},
    {"shell",
     {.command = "berth shell",
      .operands = "[JOB] [-- COMMAND [ARGUMENT...]]",
      .summary = "Open a shell in a new job, or in a running one of yours.\n"
                 "A new job ends with its shell. With COMMAND, that takes the shell's place.",
      .options = native::session_options(),
      .shared_options = kShellOptions,
      .operands_end_options = true,
      .examples = "berth shell --gpus 1 --time 2h\nberth shell 12\nberth shell 12 --node gpu2 -- "
                  "nvidia-smi"},
     open_shell_command},
    {"attach",
     {.command = "berth attach",
      .operands = "[JOB]",
      .summary = "Resume an interactive job whose client has gone.\n"
                 "It takes the job over from a client that is still there.",
      .options = kAttachOptions,
      .examples = "berth attach\nberth attach 12"},
     attach_command},
    {"forward",
     {.command = "berth forward",
      .operands = "JOB PORT",
      .summary = "Bring a port of a running job to this host's loopback.\n"
                 "Prints the address, and goes on until the job ends. Only you can connect.",
      .options = kForwardOptions,
      .examples = "berth forward 12 8888\nberth forward 12 6006 --local 16006"},
     forward_command},
    {"queue",
     {.command = "berth queue",
      .summary = "List the jobs.",
      .options = kQueueOptions,
      .examples = "berth queue\nberth queue --all --json\nberth queue --all-sites"},
     queue_command},
    {"show",
     {.command = "berth show",
      .operands = "JOB",
      .summary = "Describe one job.",
      .options = kSiteAndJson,
      .examples = "berth show 12\nberth show 13_4"},
     show_command},
    {"logs",
     {.command = "berth logs",
      .operands = "JOB",
      .summary = "Print a job's output.",
      .options = kLogsOptions,
      .examples = "berth logs 12\nberth logs -f 13_4"},
     logs_command},
    {"cancel",
     {.command = "berth cancel",
      .operands = "JOB...",
      .summary = "Cancel jobs.",
      .options = kActOptions,
      .examples = "berth cancel 12 13_4\nberth cancel --all"},
     cancel_command},
    {"hold",
     {.command = "berth hold",
      .operands = "JOB...",
      .summary = "Keep pending jobs from starting.",
      .options = kActOptions,
      .examples = "berth hold 12"},
     hold_command},
    {"release",
     {.command = "berth release",
      .operands = "JOB...",
      .summary = "Let held jobs start.",
      .options = kActOptions,
      .examples = "berth release 12"},
     release_command},
    {"requeue",
     {.command = "berth requeue",
      .operands = "JOB...",
      .summary = "Run jobs again under their own ids, ending those that are running.",
      .options = kPlainOptions,
      .examples = "berth requeue 12\nberth requeue 13_4"},
     requeue_command},
    {"nodes",
     {.command = "berth nodes",
      .summary = "List the nodes and their GPUs.",
      .options = kSiteAndJson,
      .examples = "berth nodes"},
     nodes_command},
    {"inspect",
     {.command = "berth inspect",
      .operands = "SCRIPT",
      .summary = "Show what a script asks for, without running it.\nNeeds no cluster. Exits 1 "
                 "if the script is refused.",
      .options = native::job_options(),
      .shared_options = kPlainOptions,
      .examples = "berth inspect train.sh\nberth inspect --json --dialect pbs train.sh"},
     inspect_command},
    {"translate",
     {.command = "berth translate",
      .operands = "SCRIPT",
      .summary = "Rewrite a script for another scheduler.\nThe result runs without berth. What "
                 "cannot be carried over is reported on stderr.",
      .options = native::job_options(),
      .shared_options = kTranslateOptions,
      .examples = "berth translate --to slurm train.pbs > train.sh"},
     translate_command},
    {"fetch",
     {.command = "berth fetch",
      .operands = "JOB [PATH...]",
      .summary = "Bring a job's folder and logs back from a site behind ssh.\nNothing is deleted, "
                 "and a file that is replaced is kept with ~ after its name.",
      .options = kFetchOptions,
      .examples = "berth fetch 12\nberth fetch 12 checkpoints/last.pt --to results"},
     fetch_command},
    {"up",
     {.command = "berth up",
      .summary = "Start the cluster, or what of it is not running.\n"
                 "The site is remembered. At first it is this machine, as is '--site detected'.",
      .options = kStartOptions,
      .examples = "berth up\nberth up --site site.toml\nberth up --site demo --emulate"},
     up_command},
    {"down",
     {.command = "berth down",
      .summary = "Stop the cluster.\nThe queue is kept, and running jobs go on, unless "
                 "--cancel is given.",
      .options = kDownOptions,
      .examples = "berth down\nberth down --cancel"},
     down_command},
    {"env",
     {.command = "berth env",
      .summary = "Put sbatch, qsub, bsub and the rest on PATH.\nPrints lines for sh, bash or zsh.",
      .options = kPlainOptions,
      .examples = "eval \"$(berth env)\""},
     env_command},
});

}  // namespace

std::span<const Command> commands() { return kCommands; }

JobRef parse_job(const std::string& text) {
    if (const auto job = JobRef::parse(text)) return *job;
    fail(Code::usage, in_quotes(text) + " is not a job id",
         "give a number such as 12, or 12_3 for one task of an array");
}

void require_operands(const CommandLine& line, std::size_t least, std::size_t most) {
    const Grammar& grammar = line.settings.grammar();
    if (line.operands.size() < least) {
        fail(Code::usage, formatted("{} needs {}", grammar.command, grammar.operands),
             formatted("for example: {}", cut(grammar.examples, '\n').before));
    }
    if (line.operands.size() > most) {
        fail(Code::usage,
             formatted("{} did not expect {}", grammar.command, in_quotes(line.operands[most])),
             formatted("see '{} --help'", grammar.command));
    }
}

}  // namespace berth
