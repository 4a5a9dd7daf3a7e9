// The commands that go by the site file. Only `why` needs a running cluster.
#pragma once

#include <span>

#include "apps/berth/commands.h"

namespace berth {

std::span<const Command> site_commands();

int check_command(const CommandLine& line);
int envs_command(const CommandLine& line);
int quota_command(const CommandLine& line);

// The site that --site names; or else the running cluster's; or else the one that `berth up` would
// run.
SiteView chosen_site(const Settings& settings);
// As the controller would have it, with each refusal as a finding. Its queue is none of the site's
// if none could be made out.
Submission admitted_despite_errors(Submission request, const SiteView& view, Findings& findings);
// The user guide, in Markdown.
std::string site_guide(const SiteView& view);
// A commented site file for this machine.
std::string starter_site(const SiteView& view);

}  // namespace berth
