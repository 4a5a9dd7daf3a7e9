// Lists the jobs on all of the user's sites. Each site is asked by a process of its own, so that a
// slow site holds up no other.
#pragma once

#include <functional>
#include <vector>

#include "client/views/job_table.h"
#include "dialects/options/settings.h"
#include "protocol/messages/requests.h"

namespace berth::operations {

// Called first with the sites that have answered promptly, and then with each later answer.
using OnAnswers = std::function<void(const std::vector<views::SiteJobs>& answers, bool is_first)>;

// Returns an entry for every site, once each has answered or --wait has passed.
std::vector<views::SiteJobs> list_all_sites(const Settings& settings, const JobFilter& filter,
                                            const OnAnswers& on_answers);

}  // namespace berth::operations
