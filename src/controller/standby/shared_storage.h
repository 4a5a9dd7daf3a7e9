// What the controllers of one cluster share beside the state: the lock that decides who leads, and
// what they tell each other. SharedFolder is the real one, and the fault simulator has another.
//
// The storage may take the lock from a host that it has not heard from, and that host is not told.
// It finds out when it next reads through the lock. Any call may block while the storage is away.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/interface.h"
#include "base/time.h"

namespace berth::controller {

// How often each controller writes its status.
constexpr Millis kStatusInterval{500};

// A controller's problem once it has stopped, or has written no status for a while.
constexpr const char* kNotRunning =
    "its controller is not running, or cannot reach the shared folder";

// What the lock's latest holder wrote. All of it is empty if there has been none.
struct LeaderRecord {
    std::string term;  // tells this time in the lead from every other
    std::string name;
    std::string successor;  // whom it has handed over to

    friend bool operator==(const LeaderRecord&, const LeaderRecord&) = default;
};

// Makes a host one of the controllers. Whoever can write it can also change the state, so it needs
// no other proof.
struct Registration {
    std::string name;
    Address address;  // at which other hosts reach it
    std::string key;  // the fingerprint of the host's own

    friend bool operator==(const Registration&, const Registration&) = default;
};

struct ControllerStatus {
    std::int64_t beat = 0;  // changes with each write, so that no two clocks are compared
    bool is_leading = false;
    std::string version;
    int format = 0;       // the newest of the state that it can open
    std::string problem;  // why a standby could not lead
};

class SharedStorage : public Interface {
public:
    // Returns whether this process now has the lock. It does not wait for the holder.
    virtual bool try_lock() = 0;
    virtual void unlock() = 0;

    // These three are for the holder. They reach the storage itself, and fail if it has taken the
    // lock away.
    virtual LeaderRecord read_record() = 0;
    virtual void write_record(const LeaderRecord& record) = 0;
    // Also shuts out whatever an earlier leader had begun to write beside the store.
    virtual void begin_term(const LeaderRecord& record) = 0;

    // In order of name.
    virtual std::vector<Registration> registrations() = 0;
    virtual void unregister(const std::string& name) = 0;
    virtual std::optional<ControllerStatus> status_of(const std::string& name) = 0;
    virtual void write_status(const std::string& name, const ControllerStatus& status) = 0;
};

// The status of a controller of this release.
ControllerStatus own_status(std::int64_t beat, bool is_leading, std::string problem);

}  // namespace berth::controller
