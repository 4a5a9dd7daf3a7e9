// What berth's own subcommands share. Each of them is in commands/.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "config/layout/layout.h"
#include "dialects/options/parser.h"

namespace berth::cli {

struct Command {
    std::string_view name;
    Grammar grammar;
    int (*run)(const CommandLine& line);  // returns the exit code
};

inline constexpr Option kHelp{"help", 'h', "", "show this help"};
inline constexpr Option kJson{"json", 0, "", "print JSON"};
inline constexpr Option kSite{"site", 0, "NAME|FILE", "run this site, and not the one last used"};
inline constexpr Option kEmulate{"emulate", 0, "",
                                 "run the site's nodes here, with pretend hardware"};
inline constexpr Option kOnSite{"site", 0, "NAME|FILE",
                                "on this Slurm, PBS or LSF site (default: $BERTH_SITE)"};
inline constexpr Option kRunSite{"site", 0, "NAME|FILE",
                                 "send it to this Slurm, PBS or LSF site, or run this site here"};
inline constexpr Option kSync{
    "sync", 0, "", "first carry this folder, and any --container image, to a site behind ssh"};
inline constexpr Option kWhichSite{"site", 0, "NAME|FILE",
                                   "go by this site, and not the cluster's"};
inline constexpr Option kNode{"node", 0, "NAME", "which of the job's nodes (default: the first)"};

inline constexpr std::array kPlainOptions{kJson, kHelp};
inline constexpr std::array kSiteAndJson{kOnSite, kJson, kHelp};

// Fails unless there are between `least` and `most` operands.
void require_operands(const CommandLine& line, std::size_t least, std::size_t most);
// Prints the message, as JSON if --json was given, and returns the exit code 0.
int report_done(const CommandLine& line, const std::string& message);
// Like report_done(), for a command that is safe to repeat and says whether it changed anything.
int report_outcome(const CommandLine& line, const std::string& message, bool has_changed);
// What ends the message of such a command.
std::string_view change_remark(bool has_changed);

}  // namespace berth::cli
