// berth's own subcommands.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "config/layout/layout.h"
#include "dialects/options/parser.h"
#include "model/job_ref.h"
#include "protocol/messages/requests.h"

namespace berth {

inline constexpr Option kHelp{"help", 'h', "", "show this help"};
inline constexpr Option kJson{"json", 0, "", "print JSON"};
inline constexpr Option kSite{"site", 0, "NAME|FILE", "run this site, and not the one last used"};
inline constexpr Option kEmulate{"emulate", 0, "",
                                 "run the site's nodes here, with pretend hardware"};

inline constexpr Option kOnSite{"site", 0, "NAME|FILE",
                                "on this Slurm, PBS or LSF site (default: $BERTH_SITE)"};

inline constexpr std::array kPlainOptions{kJson, kHelp};
inline constexpr std::array kSiteAndJson{kOnSite, kJson, kHelp};

struct Command {
    std::string_view name;
    Grammar grammar;
    int (*run)(const CommandLine& line);
};

// In the order in which help lists them.
std::span<const Command> commands();
std::span<const Command> admin_commands();

// job_commands.cpp
int run_command(const CommandLine& line);
int submit_command(const CommandLine& line);
int inspect_command(const CommandLine& line);

// session_commands.cpp
int open_shell_command(const CommandLine& line);
int attach_command(const CommandLine& line);
int forward_command(const CommandLine& line);

// queue_commands.cpp
int queue_command(const CommandLine& line);
int show_command(const CommandLine& line);
int logs_command(const CommandLine& line);
int cancel_command(const CommandLine& line);
int hold_command(const CommandLine& line);
int release_command(const CommandLine& line);
int requeue_command(const CommandLine& line);
int approve_command(const CommandLine& line);
int exempt_command(const CommandLine& line);

// cluster_commands.cpp
int up_command(const CommandLine& line);
int down_command(const CommandLine& line);
int env_command(const CommandLine& line);
// "1 node, 16 CPUs, 64G, 2 GPUs".
std::string hardware_summary(const ClusterView& cluster);
// Empty if none answers.
std::optional<ClusterView> running_cluster(const Home& home);
// Starts what is not running, as `berth up` would with the --site and --emulate in `settings`.
void ensure_cluster(const Home& home, const Settings& settings);
bool is_someone_elses(const Home& home);
// A personal cluster goes on running, unseen, once root has started the machine's.
void remark_on_hidden_cluster(const Home& home);

// node_listing.cpp
int nodes_command(const CommandLine& line);

// admin_commands.cpp
int init_command(const CommandLine& line);
int invite_command(const CommandLine& line);
int join_command(const CommandLine& line);
int reload_command(const CommandLine& line);
int drain_command(const CommandLine& line);
int resume_command(const CommandLine& line);
int remove_command(const CommandLine& line);
int declare_dead_command(const CommandLine& line);
int backup_command(const CommandLine& line);
int restore_command(const CommandLine& line);
int doctor_command(const CommandLine& line);

JobRef parse_job(const std::string& text);
// Fails unless there are between `least` and `most` operands.
void require_operands(const CommandLine& line, std::size_t least, std::size_t most);

}  // namespace berth
