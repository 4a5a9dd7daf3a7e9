// Slurm's accounting commands, from berth's own history and the site's accounts.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dialects/common/listings.h"
#include "dialects/options/parser.h"
#include "dialects/slurm/status/job_steps.h"

namespace berth::slurm {

// accounting_options.cpp
extern const Grammar kSacct;
extern const Grammar kSstat;
extern const Grammar kSacctmgr;
extern const Grammar kSshare;
extern const Grammar kSreport;

// sacct_selection.cpp
struct Period {
    Instant from;
    Instant until = Instant::max();
};
// What -S and -E say, or imply.
Period period_of(const Settings& settings, Instant now);
// What -j and the operands name.
std::vector<StepRef> named_steps(const Settings& settings, Strings operands = {});
JobFilter sacct_filter(const CommandLine& line, const Viewpoint& from);
// Of the jobs that the filter let through, those that the other options ask for.
std::vector<JobView> sacct_selection(std::vector<JobView> jobs, const Settings& settings,
                                     const Viewpoint& from);
// For --truncate: cuts the job's times and steps down to the period.
void truncate_to(const Period& period, JobView& view);

// sacct.cpp
// A long listing is made in parts, of which only the first has the header.
std::string sacct_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Viewpoint& from, bool is_first_part = true);
// The running steps that `wanted` names. For a job as a whole, the first unless `lists_all`.
std::vector<ListedStep> live_steps(const JobView& view, const std::vector<StepRef>& wanted,
                                   bool lists_all);
std::string sstat_listing(const std::vector<JobView>& jobs, const CommandLine& line,
                          const Viewpoint& from);
// As the job's own line has them. A job that is being cancelled counts as cancelled.
std::string_view accounted_state(const Job& job);
ExitStatus accounted_status(const Job& job);

// seff.cpp
extern const Grammar kSeff;
std::string efficiency_report(const JobView& view, const Viewpoint& from);

// sreport.cpp
UsageRequest sreport_request(const CommandLine& line, Instant now);
std::string sreport_listing(const ClusterView& cluster, const UsageReport& usage,
                            const CommandLine& line, Instant now);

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
std::string sprio_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Environment& environment);
std::string sprio_weights(const ClusterView& cluster, const Settings& settings);

}  // namespace berth::slurm
