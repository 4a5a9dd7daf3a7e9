// berth notice.
#include <array>

#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "client/connection/cluster.h"
#include "client/views/json.h"

namespace berth::cli {
namespace {

constexpr std::array kNoticeOptions{Option{"clear", 0, "", "withdraw the notice"}};

int notice_command(const CommandLine& line) {
    const bool clears = line.settings.has("clear");
    require_operands(line, 0, clears ? 0 : 1);
    const auto cluster = local_cluster(Home::from_environment());
    if (clears || !line.operands.empty()) {
        cluster->administer({.operation = Operation::set_notice, .text = join(line.operands, "")});
        return report_done(line, clears
                                     ? "there is no notice now"
                                     : "users will see the notice with each job that they submit");
    }

    const std::string notice = cluster->describe().notice;
    if (line.settings.has("json")) {
        print(json::notice(notice));
    } else if (!notice.empty()) {
        print(printable(notice) + "\n");
    }
    return 0;
}

}  // namespace

const Command kNoticeCommand{
    "notice",
    {.command = "berth notice",
     .operands = "[TEXT]",
     .summary = "Give all users a notice, or show the present one.",
     .options = kNoticeOptions,
     .shared_options = kPlainOptions,
     .examples = "berth notice '/scratch is read-only on Friday'\nberth notice --clear"},
    notice_command};

}  // namespace berth::cli
