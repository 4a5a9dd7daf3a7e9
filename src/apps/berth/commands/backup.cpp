// berth backup and restore.
#include <array>
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "base/paths.h"
#include "client/operations/berthd.h"
#include "os/files.h"
#include "protocol/messages/changes.h"

namespace berth::cli {
namespace {

constexpr std::array kRestoreOptions{
    Option{"alone", 0, "", "leave the shared folder, and make this host the only controller"},
    kJson, kHelp};

int backup_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const std::string folder = resolve_path(current_folder(), trim_end(line.operands[0], "/"));
    operations::call_daemon(Home::from_environment(), "backup", line.settings, {}, {folder});
    return report_done(line, "backed up to " + folder);
}

int restore_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Done done =
        operations::call_daemon(Home::from_environment(), "restore", line.settings, {"alone"},
                                {resolve_path(current_folder(), line.operands[0])});
    return report_outcome(line,
                          "restored, with the pending jobs held; start the cluster with: berth up",
                          reports_change(done));
}

}  // namespace

const Command kBackupCommand{
    "backup",
    {.command = "berth backup",
     .operands = "FOLDER",
     .summary = "Copy the running cluster's state to a new folder.\n"
                "[backups] in the site file has the controller do this on a schedule.",
     .options = kPlainOptions,
     .examples = "berth backup /srv/backups/berth-$(date +%F)"},
    backup_command};

const Command kRestoreCommand{
    "restore",
    {.command = "berth restore",
     .operands = "FOLDER",
     .summary = "Put a backup in the place of the state.\nThe controller must be down.\n"
                "Given the cluster's own state folder, it keeps what can still be read of that.",
     .options = kRestoreOptions,
     .examples = "berth restore /srv/backups/berth-2027-01-30"},
    restore_command};

}  // namespace berth::cli
