// The administrators' subcommands, with their options and help.
#include "apps/berth/commands.h"
#include "apps/berth/sharing/commands.h"

namespace berth {
namespace {

constexpr std::array kInitOptions{
    Option{"listen", 0, "ADDRESS", "where to listen (default: every interface, port 7464)"},
    Option{"login", 0, "", "run no jobs on this host; a site file says that itself"}, kSite, kJson,
    kHelp};
constexpr std::array kInviteOptions{
    Option{"login", 0, "", "for one login node, and not for compute nodes"},
    Option{"for", 0, "DURATION", "how long the token lasts (default: 15m)"}, kJson, kHelp};
constexpr std::array kJoinOptions{
    Option{"name", 0, "NAME", "the node's name (default: the host's)"}, kJson, kHelp};
constexpr std::array kDrainOptions{Option{"reason", 'r', "TEXT", "what users are told"}, kJson,
                                   kHelp};

constexpr auto kReserveOptions = std::to_array<Option>({
    {"nodes", 0, "LIST", "the nodes (default: all)"},
    {"from", 0, "TIME", "such as 2027-01-30T09:00 or +2h (default: now)"},
    {"for", 0, "DURATION", "how long it lasts"},
    {"until", 0, "TIME", "or when it ends"},
    {"users", 0, "LIST", "the users and @groups whom it is for"},
    {"accounts", 0, "LIST", "the accounts whose jobs it is for"},
    {"maintenance", 0, "", "it is for no job at all"},
    {"reason", 'r', "TEXT", "what users are told"},
});

constexpr auto kAdminCommands = std::to_array<Command>({
    {"init",
     {.command = "berth init",
      .summary = "Start a controller that other hosts can join.",
      .options = kInitOptions,
      .examples = "berth init\nberth init --login --listen 10.1.0.1"},
     init_command},
    {"invite",
     {.command = "berth invite",
      .summary = "Print a command that joins a host to the cluster.",
      .options = kInviteOptions,
      .examples = "berth invite\nberth invite --login --for 1h"},
     invite_command},
    {"join",
     {.command = "berth join",
      .operands = "ADDRESS TOKEN",
      .summary = "Join this host to a cluster.\nThe token may be in $BERTH_JOIN_TOKEN instead, "
                 "where other users cannot see it.",
      .options = kJoinOptions,
      .examples = "berth join head:7464 TOKEN"},
     join_command},
    {"reload",
     {.command = "berth reload",
      .operands = "[FILE]",
      .summary = "Apply a changed site file.\nWithout FILE, it is the one last used. A bad one "
                 "changes nothing.",
      .options = kPlainOptions,
      .examples = "berth reload /etc/berth/site.toml"},
     reload_command},
    {"approve",
     {.command = "berth approve",
      .operands = "[JOB...]",
      .summary = "Let jobs run that a rule of the site's holds.\nWithout JOB, it lists them.",
      .options = kPlainOptions,
      .examples = "berth approve\nberth approve 12"},
     approve_command},
    {"exempt",
     {.command = "berth exempt",
      .operands = "JOB...",
      .summary = "Spare jobs the site's rule on idle GPUs.",
      .options = kPlainOptions,
      .examples = "berth exempt 12"},
     exempt_command},
    {"reserve",
     {.command = "berth reserve",
      .operands = "NAME",
      .summary = "Keep nodes for some people, or for maintenance.\nIt replaces a reservation of "
                 "the same name. Running jobs are left alone.",
      .options = kReserveOptions,
      .shared_options = kPlainOptions,
      .examples = "berth reserve upgrade --maintenance --from 2027-01-30T09:00 --for 4h\nberth "
                  "reserve course --nodes 'gpu[1-2]' --users @students --for 3h"},
     reserve_command},
    {"unreserve",
     {.command = "berth unreserve",
      .operands = "NAME",
      .summary = "Remove a reservation.",
      .options = kPlainOptions,
      .examples = "berth unreserve course"},
     unreserve_command},
    {"drain",
     {.command = "berth drain",
      .operands = "NODE...",
      .summary = "Start no more jobs on some nodes.",
      .options = kDrainOptions,
      .examples = "berth drain 'gpu[1-3]' --reason 'new driver on Friday'"},
     drain_command},
    {"resume",
     {.command = "berth resume",
      .operands = "NODE...",
      .summary = "Put drained nodes back in service.\nTheir missing GPUs are forgotten.",
      .options = kPlainOptions,
      .examples = "berth resume gpu1"},
     resume_command},
    {"declare-dead",
     {.command = "berth declare-dead",
      .operands = "NODE...",
      .summary = "Give up the jobs of a node that is out of contact.\nBe sure that it is off: they "
                 "may now be started elsewhere.",
      .options = kPlainOptions,
      .examples = "berth declare-dead gpu3"},
     declare_dead_command},
    {"remove",
     {.command = "berth remove",
      .operands = "NODE...",
      .summary = "Take nodes out of the cluster for good.",
      .options = kPlainOptions,
      .examples = "berth remove gpu3"},
     remove_command},
    {"doctor",
     {.command = "berth doctor",
      .summary = "Check this host, and say how to mend it.\nExits 1 on an error.",
      .options = kPlainOptions,
      .examples = "berth doctor"},
     doctor_command},
    {"backup",
     {.command = "berth backup",
      .operands = "FOLDER",
      .summary = "Copy the running cluster's state to a new folder.",
      .options = kPlainOptions,
      .examples = "berth backup /srv/backups/berth-$(date +%F)"},
     backup_command},
    {"restore",
     {.command = "berth restore",
      .operands = "FOLDER",
      .summary = "Put a backup in the place of the state.\nThe controller must be down.",
      .options = kPlainOptions,
      .examples = "berth restore /srv/backups/berth-2027-01-30"},
     restore_command},
});

}  // namespace

std::span<const Command> admin_commands() { return kAdminCommands; }

}  // namespace berth
