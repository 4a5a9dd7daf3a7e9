// A controller that does not lead. It tries for the storage's lock ten times a second, and keeps
// the lock unless:
//
//   - the last leader has handed over to another controller, which has a few seconds to take it; or
//   - the last leader is still writing its status. The lock should not have been free then, so the
//     storage's locks do not work between hosts, and leading would damage the state.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "controller/standby/shared_storage.h"
#include "protocol/loop/task_loop.h"

namespace berth::controller {

// Why a standby stays one, where the storage's locks are to blame. `leader` is a host's name.
std::string locks_do_not_work(const std::string& leader);

class Standby {
public:
    struct Start {
        std::string name;
        std::string key;   // as in its Registration
        std::string term;  // for the record, should it come to lead
        // Why its last term ended, if that may well happen again. It then leaves the lock to the
        // others for a while.
        std::string failure;
    };

    // Calls `on_lead` once, with the lock held and the term begun.
    Standby(Start start, SharedStorage& storage, TaskLoop& loop,
            std::function<void(const LeaderRecord&)> on_lead);

private:
    // How long a value has stayed the same, by this host's clock.
    template <class Value>
    struct Watched {
        std::optional<Value> value;
        Millis since{0};
    };

    void tick();
    bool try_to_lead();
    bool is_registered();
    bool is_left_to_successor(const LeaderRecord& last);
    bool may_still_lead(const LeaderRecord& last);
    void note_problem(const std::string& problem);
    Millis now() const { return loop_.clock().since_boot(); }

    Start start_;
    SharedStorage& storage_;
    TaskLoop& loop_;
    std::function<void(const LeaderRecord&)> on_lead_;

    Millis started_;
    Millis next_status_{0};
    std::int64_t beat_ = 0;
    bool is_registered_ = false;
    bool has_found_lock_held_ = false;  // which shows that locks work
    std::string problem_;
    Watched<LeaderRecord> handover_;
    Watched<std::int64_t> leaders_beat_;
};

}  // namespace berth::controller
