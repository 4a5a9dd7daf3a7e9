// Freezes a project's files for a job, and removes the snapshots of jobs that are gone.
//
// A user's snapshots are in their state folder on the host that submits, or at the foreign site.
// job_scripts/files/take_snapshot.sh makes one, and has its layout. This file adds `jobs` to that,
// with a line "CLUSTER JOB" for each job that runs the snapshot. For a rerun through the API,
// controller/server/user_helpers.cpp adds the line. Beside the snapshots, the file
// `.looked-at-CLUSTER` names the one that remove_unneeded() has looked at last.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/connection/cluster.h"
#include "client/operations/observer.h"
#include "client/remote/shell.h"
#include "dialects/common/draft.h"
#include "model/job.h"

namespace berth::operations {

class Snapshots {
public:
    // Is given the jobs that have used some snapshots, and returns the jobs that the cluster still
    // knows. A snapshot stays if one of its jobs is returned.
    using StillNeeded = std::function<std::vector<JobView>(const std::vector<JobRef>& jobs)>;

    // `cluster` is any text that tells this cluster from the user's others.
    Snapshots(remote::Shell& shell, std::string_view cluster);

    // Copies the files and calls `send`, which submits `spec`. A job that is run again has its
    // snapshot already. Refuses a script whose paths would lead past the snapshot.
    Receipt submit_with(JobSpec& spec, const Script& script, const Observer& observer,
                        const std::function<Receipt()>& send);
    // Only copies the files, and refuses as submit_with() does.
    void take(JobSpec& spec, const Script& script, const Observer& observer);
    // Looks at some of the snapshots that have had no new job for `least_age`, going on from where
    // the last call stopped. It cannot fail, since that would not undo a submission.
    void remove_unneeded(std::chrono::days least_age, const StillNeeded& still_needed);

private:
    std::string folder() { return shell_.remote_user().state_folder + "/snapshots"; }
    Findings copy_files(JobSpec& spec, const Script& script);
    void try_to_run(const std::string& code);

    remote::Shell& shell_;
    std::string cluster_;
};

// For berth's own cluster, whose snapshots stay for as long as their jobs are in its history.
Receipt submit_with_snapshot(BerthCluster& cluster, Draft& draft, const Script& script,
                             const Observer& observer);

// For a job that another process will submit. Its id is not known here, so the snapshot stays for a
// year.
void take_snapshot_for_another(JobSpec& spec, const Script& script);

// The commit of a folder on this host, for a snapshot of its copy that has no .git.
void note_own_commit(Snapshot& snapshot);

}  // namespace berth::operations
