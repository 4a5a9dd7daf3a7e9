// What an agent asks of the helper process that talks to the GPU driver, and what it is told.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/units.h"
#include "model/node.h"

namespace berth {

// In place of a figure that the driver does not give.
constexpr int kNotMeasured = -1;

// Counts the agent's questions. A reading from round N was begun after question N was asked.
using GpuRound = std::int64_t;

struct GpuProcess {
    pid_t pid = 0;
    Mib memory = kNotMeasured;
    int busy = kNotMeasured;
    int memory_busy = kNotMeasured;
};

// What a GPU is doing, or the part of that which is one job's.
struct GpuLoad {
    int busy = kNotMeasured;         // per cent of the time in which a kernel ran
    int memory_busy = kNotMeasured;  // per cent of the time in which memory was read or written
    int watts = kNotMeasured;
    int most_watts = kNotMeasured;  // the card's power limit
    Mib memory = 0;
    std::vector<GpuProcess> processes;  // those that compute
};

struct GpuReading {
    Gpu gpu;
    std::optional<GpuLoad> load;  // empty if it could not be read lately
    GpuRound round = 0;
};

struct GpuQuestion {
    GpuRound round = 0;
    Millis timeout{0};  // a card that takes longer than this to answer is taken out of service
};

struct GpuAnswer {
    GpuRound round = 0;
    bool is_complete = true;       // false while some card has yet to say what it is
    std::vector<GpuReading> gpus;  // in PCI order
    std::string problem;           // why some or all GPUs are not listed
    bool has_driver = false;       // without one, the helper exits
    bool can_limit_memory = false;
};

}  // namespace berth
