// Whether the caller may do to a job what an ActRequest asks.
#pragma once

#include <optional>

#include "controller/core/access.h"

namespace berth::controller {

inline bool is_requeue(Verb verb) { return verb == Verb::requeue || verb == Verb::requeue_held; }

class ActionChecks {
public:
    ActionChecks(State& state, const Caller& caller, Verb verb)
        : state_(state), caller_(caller), verb_(verb) {}

    // The costly checks are made once for all the tasks of an array.
    void turn_to_next_submission() { passed_ = {}; }
    // The verb must apply to a job in this state. `ref` is how the request names the job.
    std::optional<Error> obstacle(const JobView& view, const JobRef& ref);

private:
    struct Passed {
        bool may_return_to_queue = false;
        bool is_admitted = false;
    };

    bool has_operators_rights() const;
    std::optional<Error> obstacle_to_requeue(const JobView& view, const JobRef& ref);
    std::optional<Error> obstacle_to_waiting(const JobView& view, const JobRef& ref) const;
    std::optional<Error> obstacle_to_admission(const JobView& view, const JobRef& ref);

    State& state_;
    const Caller& caller_;
    Verb verb_;
    Passed passed_;
};

}  // namespace berth::controller
