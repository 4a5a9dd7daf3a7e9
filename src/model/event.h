// One thing that has happened to a job, a node or the cluster, as `berth events` shows it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/job_spec.h"

namespace berth {

struct Event {
    // Stored by number: add at the end, and to the names in event.cpp.
    enum class Kind : std::uint8_t {
        submitted,
        changed,
        held,
        released,
        approved,
        exempted,
        signalled,
        suspended,
        resumed,
        cancelled,  // a running job has been told to end
        started,
        launch_failed,
        preempted,
        requeued,
        ended,
        node_drained,
        node_resumed,
        node_lost,
        node_returned,
        node_unhealthy,
        node_healthy,
        node_declared_dead,
        node_removed,
        gpu_failed,
        gpu_recovered,
        operation,  // whatever else an operator does
        node_reboot_planned,
        node_rebooting,
        node_rebooted,
        node_reinstalled,
        node_renamed,
        hung,
        not_notified,
        adopted,
        not_adopted,
        backup_failed,
    };

    Kind kind = Kind::submitted;
    std::int64_t serial = 0;  // rises with each event, and is never used twice
    Instant at;

    std::optional<JobRef> job;
    std::string owner;
    uid_t owner_uid = 0;
    Strings nodes;
    std::optional<int> gpu;

    std::string by;  // who asked for it; empty if berth acted by itself
    std::string text;
    std::string private_text;  // in place of `text`, for the job's owner and for operators

    const std::string& fullest_text() const { return private_text.empty() ? text : private_text; }
};

// What is left empty accepts everything.
struct EventFilter {
    std::optional<JobRef> job;
    std::string node;
    std::string user;  // a job's owner, or whoever acted
    Instant since;
};

// A bounded piece of a search, which may have found nothing.
struct EventPage {
    std::vector<Event> events;
    std::int64_t reached = 0;  // the search goes on after this serial
    bool more = false;
};

// Since the controller last read its state.
struct EventCounts {
    std::int64_t started = 0;
    std::int64_t failed = 0;
    std::int64_t requeued = 0;
};

std::string_view name_of(Event::Kind kind);

}  // namespace berth
