// All of berth's own subcommands. To add one, define it in a file in this folder, declare it here,
// and give it a place in catalogue.cpp.
#pragma once

#include <span>
#include <string_view>

#include "apps/berth/command.h"

namespace berth::cli {

struct CommandGroup {
    std::string_view heading;
    std::span<const Command* const> commands;
};

// In the order in which help lists them.
std::span<const CommandGroup> command_groups();

extern const Command kRunCommand;
extern const Command kSubmitCommand;
extern const Command kShellCommand;
extern const Command kAttachCommand;
extern const Command kForwardCommand;
extern const Command kSshCommand;
extern const Command kSshConfigCommand;
extern const Command kQueueCommand;
extern const Command kShowCommand;
extern const Command kLogsCommand;
extern const Command kCancelCommand;
extern const Command kHoldCommand;
extern const Command kReleaseCommand;
extern const Command kRequeueCommand;
extern const Command kWaitCommand;
extern const Command kRerunCommand;
extern const Command kScriptCommand;
extern const Command kNodesCommand;
extern const Command kInspectCommand;
extern const Command kTranslateCommand;
extern const Command kFetchCommand;
extern const Command kUpCommand;
extern const Command kDownCommand;
extern const Command kEnvCommand;

extern const Command kTopCommand;
extern const Command kEventsCommand;
extern const Command kWebCommand;
extern const Command kTokenCommand;

extern const Command kWhyCommand;
extern const Command kChangeCommand;
extern const Command kMoveCommand;
extern const Command kUsageCommand;
extern const Command kReservationsCommand;
extern const Command kReplayCommand;

extern const Command kCheckCommand;
extern const Command kEnvsCommand;
extern const Command kQuotaCommand;
extern const Command kSiteCommand;

extern const Command kInitCommand;
extern const Command kInviteCommand;
extern const Command kJoinCommand;
extern const Command kStandbyCommand;
extern const Command kHandoverCommand;
extern const Command kReloadCommand;
extern const Command kApproveCommand;
extern const Command kExemptCommand;
extern const Command kReserveCommand;
extern const Command kUnreserveCommand;
extern const Command kDrainCommand;
extern const Command kStopCommand;
extern const Command kResumeCommand;
extern const Command kDeclareDeadCommand;
extern const Command kRemoveCommand;
extern const Command kRebootCommand;
extern const Command kRenameCommand;
extern const Command kNoticeCommand;
extern const Command kDoctorCommand;
extern const Command kBackupCommand;
extern const Command kRestoreCommand;

}  // namespace berth::cli
