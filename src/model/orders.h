// What the controller, the agents and the supervisors tell each other. Any of these may be
// delivered twice. Variants are sent by position: add at the end.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/job.h"

namespace berth {

struct AttemptId {
    JobId job = 0;
    int number = 0;

    friend auto operator<=>(const AttemptId&, const AttemptId&) = default;
};

inline AttemptId attempt_of(const Job& job) { return {job.id, job.attempt}; }

struct Launch {
    JobView view;
    Payload payload;
    std::string cluster;
};

struct Stop {
    AttemptId attempt;
};

struct Signal {
    AttemptId attempt;
    int number = 0;
    SignalTarget target = SignalTarget::everything;
};

// The attempt's end is committed, so the node may drop its record.
struct Forget {
    AttemptId attempt;
};

using Order = std::variant<Launch, Stop, Signal, Forget>;

// All that is known about an attempt so far.
struct Report {
    AttemptId attempt;
    std::optional<Logs> logs;
    std::optional<Outcome> outcome;
};

// The first message on every connection. It lists every attempt that the node has a record of.
struct Hello {
    std::string node;
    std::string spool;
    Hardware hardware;
    std::vector<Report> attempts;
};

using NodeMessage = std::variant<Hello, Hardware, Report>;

}  // namespace berth
