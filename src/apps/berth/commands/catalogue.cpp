#include "apps/berth/commands/catalogue.h"

#include <array>

namespace berth::cli {
namespace {

constexpr std::array kJobGroup{
    &kRunCommand,    &kSubmitCommand,    &kShellCommand,   &kAttachCommand,  &kForwardCommand,
    &kSshCommand,    &kSshConfigCommand, &kQueueCommand,   &kShowCommand,    &kLogsCommand,
    &kCancelCommand, &kHoldCommand,      &kReleaseCommand, &kRequeueCommand, &kWaitCommand,
    &kRerunCommand,  &kScriptCommand,    &kNodesCommand,   &kInspectCommand, &kTranslateCommand,
    &kFetchCommand,  &kUpCommand,        &kDownCommand,    &kEnvCommand};
constexpr std::array kLiveGroup{&kTopCommand, &kEventsCommand, &kWebCommand, &kTokenCommand};
constexpr std::array kSharingGroup{&kWhyCommand,   &kChangeCommand,       &kMoveCommand,
                                   &kUsageCommand, &kReservationsCommand, &kReplayCommand};
constexpr std::array kSiteGroup{&kCheckCommand, &kEnvsCommand, &kQuotaCommand, &kSiteCommand};
constexpr std::array kAdminGroup{
    &kInitCommand,   &kInviteCommand,      &kJoinCommand,      &kReloadCommand,   &kApproveCommand,
    &kExemptCommand, &kReserveCommand,     &kUnreserveCommand, &kDrainCommand,    &kStopCommand,
    &kResumeCommand, &kDeclareDeadCommand, &kRebootCommand,    &kRenameCommand,   &kRemoveCommand,
    &kNoticeCommand, &kDoctorCommand,      &kStandbyCommand,   &kHandoverCommand, &kBackupCommand,
    &kRestoreCommand};

constexpr auto kGroups = std::to_array<CommandGroup>({
    {"Commands", kJobGroup},
    {"Seeing the cluster", kLiveGroup},
    {"Sharing the hardware", kSharingGroup},
    {"About this site", kSiteGroup},
    {"For administrators", kAdminGroup},
});

}  // namespace

std::span<const CommandGroup> command_groups() { return kGroups; }

}  // namespace berth::cli
