// How commands and dependencies point at jobs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/index_set.h"

namespace berth {

using JobId = std::int64_t;

// A job, a whole array, or some of an array's tasks.
struct JobRef {
    JobId id = 0;
    IndexSet tasks;  // empty for the whole job or array

    // Takes any dialect's spelling: 12, 12_3, 12_[3-5], 12[3], 12[].server, 12.server@server.
    static std::optional<JobRef> parse(std::string_view text);
    // "12", "12_3" or "12_[3-5]".
    std::string text() const;
};

Error no_such_job(const JobRef& job);
// "job 12 PROBLEM".
Error error_about(const JobRef& job, Code code, std::string_view problem, std::string fix = {});

}  // namespace berth
