// Which site a state folder runs. The folder keeps a copy of the site file, so that a daemon
// started later agrees with those already running.
#pragma once

#include <optional>
#include <string>

#include "config/layout/layout.h"
#include "config/setup/membership.h"
#include "model/site.h"

namespace berth {

struct Setup {
    std::optional<std::string> text;  // of the site file; without one, this machine as detected
    std::string file;
    bool emulate = false;
    Membership membership;
    std::string storage;  // stands in for the site's disks, if it is emulated

    static Setup stored_in(const Home& home);
    // `site` is a file, a shipped site's name, "detected", or empty to keep the stored one.
    static Setup chosen(const Home& home, const std::string& site, bool emulate);
    // The setup of that site, apart from any state folder.
    static Setup named(const std::string& site);

    Site site() const;
    // The nodes that this machine runs.
    Strings local_nodes() const;
    void store_in(const Home& home) const;
    // Whether the daemons were last started with this setup.
    bool is_running_in(const Home& home) const;
    void mark_running_in(const Home& home) const;
    // Tells setups apart.
    std::string fingerprint() const;
};

}  // namespace berth
