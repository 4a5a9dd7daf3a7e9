// Whether a folder is fit to hold the state of a cluster with several controllers. The storage's
// locks must hold between hosts, end when their host dies, and stop the writes of a host that has
// lost them.
//
// One host cannot try any of that out, so most of it is judged by the type and options of the
// mount.
#pragma once

#include <string>

#include "base/time.h"
#include "model/finding.h"
#include "os/mounts.h"

namespace berth {

// The settings of this host's file system clients that no mount option shows.
struct StorageSettings {
    bool nfs_recovers_lost_locks = false;
    bool beegfs_locks_are_local = false;
};

// What the mount that holds `folder` says about its locks. Touches nothing.
Findings judge_shared_mount(const std::string& folder, const Mount& mount,
                            const StorageSettings& settings);

// Judges the mount and the folder's owner and mode, and tries a lock on a scratch file. The folder
// must exist, and the caller must be the controllers' user. Storage that hangs holds up only a
// child process, and is an error after `timeout`.
Findings examine_shared_storage(const std::string& folder, Seconds timeout = Seconds{10});

}  // namespace berth
