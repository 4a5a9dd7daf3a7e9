// The cluster that a command is meant for: berth's own, or another scheduler's.
#pragma once

#include <memory>
#include <optional>

#include "client/connection/cluster.h"
#include "dialects/options/settings.h"

namespace berth {

namespace remote {
class ForeignCluster;
}

// What --site names, or else $BERTH_SITE. Empty for berth's own cluster on this host.
std::string site_name(const Settings& settings);
// It has nodes only if it is foreign.
std::optional<SiteView> named_site(const Settings& settings);
SiteView site_called(const std::string& name);
// Null unless a foreign site is named, and is not to be emulated.
std::unique_ptr<remote::ForeignCluster> foreign_cluster(const Settings& settings);
// For the commands that start nothing.
std::unique_ptr<Cluster> chosen_cluster(const Settings& settings);
// Whose jobs a listing is to show: on a foreign site, only one's own unless --user says.
Strings listed_users(const Settings& settings, Cluster& cluster);

}  // namespace berth
