// One controller's term in the lead: proof that it still has the lock, and what it knows of the
// other controllers.
//
// Nothing tells a leader that it has lost the lock. So it calls confirm() after whatever it is
// about to vouch for, and before it says anything. The lock was then still held after the commit,
// or after the heartbeat arrived, so any later leader starts later than that. No clock comes into
// it, since a paused virtual machine's clocks stand still.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "controller/standby/shared_storage.h"
#include "model/controller_info.h"

namespace berth::controller {

struct KnownController {
    ControllerInfo info;  // as far as the storage shows
    std::string key;
};

class Leadership {
public:
    // Ends this controller at once, as a crash would, and starts a standby. It does not return.
    using StepDown = std::function<void(const std::string& reason)>;

    // The term must have begun.
    Leadership(LeaderRecord record, SharedStorage& storage, const Clock& clock, StepDown step_down);

    const std::string& name() const { return record_.name; }

    // Returns only if this controller still has the lock.
    void confirm();
    // Everything must have been committed. It does not return.
    void hand_over(const std::string& successor, const std::string& reason);

    // Writes this controller's status, and reads the others'. Call it every kStatusInterval.
    std::vector<KnownController> exchange_status();
    void unregister(const std::string& name) { storage_.unregister(name); }

private:
    struct Beat {
        std::int64_t number = 0;
        Millis since{0};  // when this number was first seen
        bool has_changed = false;
    };

    ControllerInfo judge(const Registration& standby);

    LeaderRecord record_;
    SharedStorage& storage_;
    const Clock& clock_;
    StepDown step_down_;
    std::int64_t beat_ = 0;
    std::map<std::string, Beat> beats_;  // by standby
};

}  // namespace berth::controller
