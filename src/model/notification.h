// One piece of news about a job, for one of its NotifyTargets. The ledger keeps it until it has
// been delivered or given up.
#pragma once

#include <cstdint>
#include <optional>

#include "model/job.h"
#include "model/notify_target.h"

namespace berth {

struct ArrayResult {
    int total = 0;
    int succeeded = 0;
};

struct Notification {
    // Stored by number: add at the end.
    enum class Occasion : std::uint8_t { started, ended, failed, idle };

    Occasion occasion = Occasion::ended;
    NotifyTarget target;
    std::string cluster;
    JobView view;  // as the job stood then
    Instant at;
    std::optional<ArrayResult> array;     // if the news is about the array as a whole
    std::string idle_finding;             // "job 12 has not used its GPU for 30m"
    std::optional<Seconds> longest_time;  // that the job's queue allows
    int failures = 0;                     // of the tries to deliver it
};

// What a helper process needs for one try.
struct Delivery {
    Notification notification;
    std::string program;  // curl, or sendmail
};

}  // namespace berth
