// sacct, sstat, sacctmgr and sshare, from berth's own history and the site's accounts.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dialects/common/listings.h"
#include "dialects/options/parser.h"

namespace berth::slurm {

// accounting_options.cpp
extern const Grammar kSacct;
extern const Grammar kSstat;
extern const Grammar kSacctmgr;
extern const Grammar kSshare;
JobFilter sacct_filter(const CommandLine& line, const Viewpoint& from);
// The jobs that were in the states, and in the period, that were asked for.
std::vector<JobView> sacct_selection(std::vector<JobView> jobs, const Settings& settings,
                                     Instant now);
std::vector<JobRef> sstat_jobs(const CommandLine& line);

// sacct.cpp
// A long listing is made in parts, of which only the first has the header.
std::string sacct_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Viewpoint& from, bool is_first_part = true);
std::string sstat_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Viewpoint& from);

// associations.cpp
// A user's name and groups; empty if there is no such user.
using IdentitiesOf = std::function<People(const std::string& user)>;
std::string sacctmgr_listing(const ClusterView& cluster, const CommandLine& line,
                             const std::string& me, const IdentitiesOf& identities_of);
std::string sshare_listing(const ClusterView& cluster, const UsageReport& usage_report,
                           const Settings& settings, const std::string& me,
                           const IdentitiesOf& identities_of);

// priorities.cpp
extern const Grammar kSprio;
std::string sprio_listing(const std::vector<JobView>& jobs, const Settings& settings);
std::string sprio_weights(const ClusterView& cluster, const Settings& settings);
// Shows every reservation if `name` is empty.
std::string show_reservations(const ClusterView& cluster, const std::string& name);

}  // namespace berth::slurm
