// A history of jobs, from any of the forms in which schedulers and archives keep one.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "model/job.h"

namespace berth::replay {

struct TraceJob {
    Seconds submitted{0};
    Seconds run{0};
    std::optional<Seconds> limit;
    int cpus = 0;
    int gpus = 0;
    std::optional<GpuShare> gpu_share;  // of each of the GPUs
    int shards = 0;                     // Slurm's, which only a site can turn into a share
    int nodes = 0;
    Mib memory = 0;
    std::string user;
    std::string name;
    std::string account;
    std::string queue;
    std::string qos;
    std::string cluster;
};

struct Trace {
    std::vector<TraceJob> jobs;
    int processors = 0;        // 0 unless the trace says
    std::int64_t skipped = 0;  // jobs that never ran
    Strings notes;             // on how the trace was read
};

constexpr std::size_t kLargestTrace = std::size_t{1} << 30U;

// Plain or gzip.
std::string read_trace_file(const std::string& path);
// SWF, or a table with a header such as CSV and `sacct -P`. Errors have the line.
Trace parse_trace(std::string_view text);
Trace trace_of(const std::vector<JobView>& history);

// table.cpp
Trace parse_table(std::string_view text);

}  // namespace berth::replay
