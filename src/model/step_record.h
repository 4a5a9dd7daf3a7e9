// What is kept of a step that srun has run, for sacct and squeue.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/exit_status.h"
#include "base/time.h"
#include "base/units.h"

namespace berth {

// As many as Slurm lets a job have. Later steps run, and count only towards StepSummary::worst.
constexpr int kMostRecordedSteps = 40'000;

struct StepOutcome {
    // Stored by number: add at the end.
    enum class Kind : std::uint8_t { exited, cancelled, timed_out };

    Kind kind = Kind::exited;
    ExitStatus status;  // the worst of its tasks'
    Instant at;
    Millis cpu_time{0};
    // Each task's peak is that of its largest process.
    std::int64_t largest_peak_kib = 0;
    std::int64_t sum_of_peaks_kib = 0;
};

struct StepRecord {
    int number = 0;
    std::string name;
    std::string submit_line;  // only for the job's owner and the operators
    std::string nodes;        // as a host list
    int node_count = 0;
    int tasks = 0;
    int cpus = 0;
    int gpus = 0;
    Mib memory = 0;
    Instant started;
    // Empty while the step runs, and also if its job was ended first.
    std::optional<StepOutcome> outcome;
    std::int64_t revision = 0;  // rises with each change to any of the attempt's steps
};

// What a job's own record says of its steps.
struct StepSummary {
    bool has_steps = false;
    ExitStatus worst;
};

}  // namespace berth
