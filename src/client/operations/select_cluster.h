// The cluster that a command is meant for: berth's own, or another scheduler's.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/connection/cluster.h"
#include "client/remote/cluster.h"
#include "dialects/options/settings.h"

namespace berth::operations {

// What --site names, or else $BERTH_SITE. Empty for berth's own cluster on this host.
std::string site_name(const Settings& settings);
// The site of that name. It has nodes only if it is foreign.
std::optional<SiteView> named_site(const Settings& settings);
SiteView site_called(const std::string& name);
// The site that --site names; or else the running cluster's; or else the one that `berth up` would
// run.
SiteView chosen_site(const Settings& settings);

// Null unless a foreign site is named, and is not to be emulated.
std::unique_ptr<remote::ForeignCluster> foreign_cluster(const Settings& settings);
// For the commands that start no cluster. If the choice is berth's own cluster, `on_local` is
// called before that is first asked anything.
std::unique_ptr<Cluster> chosen_cluster(const Settings& settings,
                                        const std::function<void(const Home&)>& on_local);

// Whose jobs a listing is to show. On a foreign site, the default is only the caller's.
Strings listed_users(const Settings& settings, Cluster& cluster);

}  // namespace berth::operations
