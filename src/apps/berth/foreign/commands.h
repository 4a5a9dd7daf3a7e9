// The work of berth's commands on a site that another scheduler runs.
#pragma once

#include <optional>

#include "apps/berth/commands.h"
#include "dialects/common/draft.h"

namespace berth {

namespace remote {
class ForeignCluster;
}

// errand.cpp
Receipt submit_abroad(remote::ForeignCluster& cluster, const Settings& options,
                      const Script& script);
// All that a submission would find, errors included.
Findings check_abroad(remote::ForeignCluster& cluster, const Settings& options,
                      const Script& script);
// Never returns: the scheduler's own command takes this one's place.
[[noreturn]] void open_shell_abroad(remote::ForeignCluster& cluster, const Settings& options,
                                    const Strings& words, std::optional<JobRef> job);

// translate.cpp
int translate_command(const CommandLine& line);
// fetch.cpp
int fetch_command(const CommandLine& line);
// import.cpp
int import_site(const Settings& settings, const std::string& source);
// all_sites.cpp
int list_all_sites(const Settings& settings, const JobFilter& filter);

}  // namespace berth
