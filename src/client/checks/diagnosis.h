// Why a job died, from how it ended and the end of its log. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/job.h"

namespace berth::checks {

enum class EvidenceStream : std::uint8_t { unknown, output, error };

struct Diagnosis {
    std::string cause;  // a name for programs, such as "wrong-architecture"
    std::string message;
    std::string fix;
    std::string evidence;  // the log's line that shows the cause, if one does
    Strings last_lines;    // of the log, where it shows no known cause
    // Which log has the evidence, or else the last of those lines.
    EvidenceStream evidence_stream = EvidenceStream::unknown;
};

// What could be done for a job that has run out of time.
struct TimeOptions {
    std::optional<Seconds> longest;  // that the job's queue allows, if that is known
    bool can_continue = true;        // the cluster's scheduler has --continue
};

// How many bytes at the end of a log are searched for the cause.
inline constexpr std::int64_t kLogEnd = 1 << 15;

// Empty if the job was cancelled or lost, or has succeeded with no failure in its log.
std::optional<Diagnosis> diagnose(const JobView& view, std::string_view output,
                                  std::string_view errors, const TimeOptions& time = {});

}  // namespace berth::checks
