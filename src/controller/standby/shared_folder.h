// The controllers' folder on shared storage. It is laid out like any Home, and also has:
//
//   leader             the lock. It holds "TERM NAME", and after a handover the successor's name
//   controllers/NAME   "ADDRESS KEY", for each host that may lead
//   status/NAME        "BEAT leading|standby VERSION FORMAT PROBLEM", written twice a second
//   drafts/TERM/       where the leader writes a file before it renames that into place
//
// A process loses a POSIX lock when it closes any descriptor of the file. So the holder must reach
// `leader` through one SharedFolder alone.
#pragma once

#include <string>
#include <string_view>

#include "config/layout/layout.h"
#include "controller/standby/shared_storage.h"
#include "os/fd.h"

namespace berth::controller {

// What a file in controllers/ or status/ says. Empty if it is not such a file.
std::optional<Registration> registration_in(const std::string& name, std::string_view text);
std::optional<ControllerStatus> status_in(std::string_view line);

class SharedFolder final : public SharedStorage {
public:
    explicit SharedFolder(Home home) : home_(std::move(home)) {}

    const Home& home() const { return home_; }
    // Whether any controller has ever led from this folder.
    bool has_been_led() const;
    void add(const Registration& registration);
    // Like os/files.h's, but it fails once another controller has begun a term.
    void replace_file(const std::string& path, std::string_view content);

    // For a process that does not hold the lock: whether another does.
    bool is_locked() const;

    bool try_lock() override;
    void unlock() override { lock_ = {}; }
    LeaderRecord read_record() override;
    void write_record(const LeaderRecord& record) override;
    void begin_term(const LeaderRecord& record) override;

    std::vector<Registration> registrations() override;
    void unregister(const std::string& name) override;
    std::optional<ControllerStatus> status_of(const std::string& name) override;
    void write_status(const std::string& name, const ControllerStatus& status) override;

private:
    std::string lock_file() const { return home_.root() + "/leader"; }
    std::string controllers_folder() const { return home_.root() + "/controllers"; }
    std::string status_folder() const { return home_.root() + "/status"; }
    std::string drafts_folder() const { return home_.root() + "/drafts"; }

    Home home_;
    Fd lock_;
    std::string own_drafts_;
};

}  // namespace berth::controller
