// Gives a cluster standby controllers: moves its state to shared storage, and makes hosts
// controllers of that state. Each function is safe to repeat, and returns whether it changed
// anything.
#pragma once

#include <optional>
#include <string>

#include "base/address.h"
#include "config/layout/layout.h"
#include "controller/standby/shared_folder.h"

namespace berth {

// What this host registers as its key. It makes a key if it has none.
std::string own_key_fingerprint(const Home& home);

// Fails at the first error that `berth doctor` would find in the storage.
void require_fit_storage(const std::string& folder);
// After a restore there: makes whatever else is missing, such as this host's registration.
void complete_shared_folder(const Home& home, controller::SharedFolder& folder);

// Fails unless `folder` could take the state of the cluster in `home`. It makes the folder.
void prepare_shared_folder(const Home& home, const std::string& folder);
// For the host of a cluster's only controller, once the folder is prepared. Running jobs go on.
bool move_state_to(const Home& home, const std::string& folder);

struct StandbyOptions {
    std::string folder;
    std::optional<Address> listen;    // by default, as this host had it, or the cluster's port
    std::optional<std::string> name;  // by default, as it has joined, or the host's
};

// Returns once the leader counts this host as ready, or this host leads.
bool become_standby(const Home& home, const StandbyOptions& options);

// What `up` and `init` do on a host that is one of several controllers. `site` may be empty.
bool bring_up_with_standbys(const Home& home, const std::string& site);

}  // namespace berth
