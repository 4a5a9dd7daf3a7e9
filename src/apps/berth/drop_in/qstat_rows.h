// Goes through qstat's rows while the jobs arrive, and holds only a part of one array at a time.
#pragma once

#include "apps/berth/drop_in/sightings.h"
#include "client/connection/cluster.h"
#include "dialects/pbs/status.h"

namespace berth::cli {

// `server` is set to the cluster's name before the first row. Every job is noted in `seen`.
void each_qstat_row(BerthCluster& cluster, const JobFilter& filter, const pbs::RowChoice& choice,
                    std::string& server, Sightings& seen, const pbs::VisitRow& visit);

}  // namespace berth::cli
