// What `berth doctor` says about a cluster's controllers, and what `berth standby` checks first.
#pragma once

#include <string>

#include "controller/standby/shared_folder.h"
#include "model/finding.h"
#include "protocol/messages/cluster_view.h"

namespace berth {

// Whether that controller is writing its status. It takes two seconds to be sure that it is not.
bool is_running(controller::SharedFolder& folder, const std::string& name);
// An error if a controller leads, and yet this host could take its lock.
Findings examine_locks_between_hosts(controller::SharedFolder& folder);
// The shared folder as this host sees it. Nothing, unless this is one of several controllers.
Findings examine_shared_folder(const Home& home);
// Who leads, and whether each standby is ready.
Findings examine_controllers(const ClusterView& cluster);

}  // namespace berth
