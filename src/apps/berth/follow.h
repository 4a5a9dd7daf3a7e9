// Waiting for a job, and showing its output as it is written.
#pragma once

#include <vector>

#include "apps/berth/tails.h"
#include "client/connection/cluster.h"
#include "os/fd.h"

namespace berth::cli {

// Copies the tasks' stdout and stderr to ours, as far as they have been written.
void show_logs(Cluster& cluster, const std::vector<JobView>& tasks, const LogStyle& style = {});

// Call it before submitting, so that no Ctrl-C can leave a job behind.
Fd catch_interrupts();

// Shows the output until the job ends. Returns its exit code; for an array, the highest.
// If `interrupts` is open, the first of them cancels the job and the second stops waiting.
int follow_job(Cluster& cluster, const JobRef& job, const Fd& interrupts,
               const LogStyle& style = {});

}  // namespace berth::cli
