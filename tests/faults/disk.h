// A node's disk, which fills up, and which forgets at a reboot whatever was not synced.
#pragma once

#include <map>
#include <memory>

#include "node/supervisor/spool_disk.h"
#include "simulation.h"

namespace berth::faults {

class SimulatedDisk final : public node::SpoolDisk {
public:
    struct Content {
        std::string written;
        std::string synced;
    };

    explicit SimulatedDisk(Simulation& simulation) : simulation_(simulation) {}

    std::string identity_of(const std::string& folder) override;
    Strings list(const std::string& folder) const override;
    bool has(const std::string& path) const override { return files_.contains(path); }
    std::optional<std::string> read(const std::string& path) const override;
    std::unique_ptr<File> create(const std::string& path) override;
    void sync_names(const std::string& folder) override;
    void link(const std::string& from, const std::string& to) override;
    void remove(const std::string& path) override { files_.erase(path); }

    // Makes an empty file, as a socket's name is.
    void touch(const std::string& path);
    // As a careless administrator might.
    void remove_all_starting(const std::string& prefix);
    bool is_full() const { return is_full_; }
    void set_full(bool is_full) { is_full_ = is_full; }
    void reboot();

private:
    using Files = std::map<std::string, std::shared_ptr<Content>>;

    Simulation& simulation_;
    Files files_;
    Files synced_names_;
    int identities_ = 0;
    bool is_full_ = false;
};

}  // namespace berth::faults
