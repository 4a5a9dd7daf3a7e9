#include "apps/berth/sharing/commands.h"

namespace berth {
namespace {

constexpr auto kChangeOptions = std::to_array<Option>({
    {"time", 't', "DURATION", "time limit"},
    {"gpus", 'g', "[MODEL:]N", "GPUs on each node"},
    {"cpus", 'c', "N", "CPUs, all on one node"},
    {"mem", 'm', "SIZE", "memory on each node"},
    {"nodes", 0, "N", "nodes, each like those asked for"},
    {"account", 'A', "NAME", "the account or project"},
    {"qos", 0, "NAME", "the quality of service"},
});
constexpr std::array kMoveOptions{
    Option{"outright", 0, "", "leave its own queue, though it could be a guest"}, kJson, kHelp};
constexpr auto kUsageOptions = std::to_array<Option>({
    {"by", 0, "LIST", "any of user, account, queue and model (default: user,account)"},
    {"since", 0, "DATE|DURATION", "the first day, in UTC (default: 30d)"},
    {"until", 0, "DATE", "the last day"},
    {"csv", 0, "", "print CSV"},
});
constexpr auto kReplayOptions = std::to_array<Option>({
    {"policy", 0, "LIST", "any of fcfs, easy, site and site files (default: the first three)"},
    {"site", 0, "NAME|FILE", "the policy 'site', and the nodes if it declares any"},
    {"history", 0, "", "replay this cluster's own history"},
    {"cluster", 0, "NAME", "only the jobs with this in the trace's cluster column"},
    {"nodes", 0, "N", "the machine's nodes; without GPUs, its processors"},
    {"capacity", 0, "X", "size the machine at X times the mean demand (default: 1.3)"},
    {"gpus-per-node", 0, "N", "(default: 8)"},
});

constexpr auto kSharingCommands = std::to_array<Command>({
    {"why",
     {.command = "berth why",
      .operands = "JOB",
      .summary = "Say why a job waits and what would start it now, or why it died.",
      .options = kSiteAndJson,
      .examples = "berth why 12"},
     why_command},
    {"change",
     {.command = "berth change",
      .operands = "JOB",
      .summary = "Change what a waiting job asks for.\nIt keeps the age that it has gained.",
      .options = kChangeOptions,
      .shared_options = kPlainOptions,
      .examples = "berth change 12 --time 2h\nberth change 12 --gpus 1"},
     change_command},
    {"move",
     {.command = "berth move",
      .operands = "JOB [QUEUE]",
      .summary = "Move a waiting job to another queue.\nWithout QUEUE, it is one in which the job "
                 "would start now. Where that takes guests,\nthe job is one: it stays in its own "
                 "queue too, and is requeued if it must give way.",
      .options = kMoveOptions,
      .examples = "berth move 12\nberth move 12 short"},
     move_command},
    {"usage",
     {.command = "berth usage",
      .summary = "Show who has used what, and what is left of the budgets.",
      .options = kUsageOptions,
      .shared_options = kPlainOptions,
      .examples = "berth usage\nberth usage --by account,model --since 2027-01-01 --csv"},
     usage_command},
    {"reservations",
     {.command = "berth reservations",
      .summary = "List the nodes that are reserved, and when.",
      .options = kPlainOptions,
      .examples = "berth reservations"},
     reservations_command},
    {"replay",
     {.command = "berth replay",
      .operands = "TRACE | --history",
      .summary = "Compare scheduling policies on a history of jobs.\nTRACE is SWF, CSV or the "
                 "output of sacct -P, plain or gzip, and needs no cluster.",
      .options = kReplayOptions,
      .shared_options = kPlainOptions,
      .examples = "berth replay trace.swf.gz\nberth replay --history --policy site,proposed.toml"},
     replay_command},
});

}  // namespace

std::span<const Command> sharing_commands() { return kSharingCommands; }

}  // namespace berth
