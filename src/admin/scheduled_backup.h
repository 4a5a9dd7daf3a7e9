// The helper process that takes one scheduled backup, and what `berth doctor` says of them.
//
// The controller never touches the backups' folder, which may be a mount that has hung. It starts
// this helper, and kills it if it takes too long. The helper asks for a snapshot as `berth backup`
// does, so the controller makes that a piece at a time, between other requests.
//
// A backup is named CLUSTER-20270130T020000Z. Only folders with such a name are ever removed.
#pragma once

#include <string>

#include "config/layout/layout.h"
#include "model/finding.h"
#include "protocol/messages/cluster_view.h"

namespace berth {

// The operands are the folder that holds the state, the cluster's name, the backups' folder and how
// many to keep. The Reply goes to the socket that is the standard input.
void run_backup_helper(const Home& home, const Strings& operands);

Findings examine_backups(const ClusterView& cluster);

}  // namespace berth
