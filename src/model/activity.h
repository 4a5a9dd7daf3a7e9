// What a job has done with what it holds. Enumerators here are stored by number: add at the end.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/units.h"

namespace berth {

struct Usage {
    Millis cpu_time{0};
    Mib memory = 0;  // at present
    Mib peak_memory = 0;
    std::optional<Instant> last_input;  // at a terminal or over ssh, by the node's clock
    // Changes whenever the job prints to a file. Measured only where the job has GPUs.
    std::optional<std::int64_t> output_position;
};

struct GpuSample {
    int busy = 0;  // per cent; -1 where it cannot be measured, as on a MIG slice
    Mib memory = 0;
};

struct GpuUse {
    int samples = 0;
    int busy = 0;  // the mean, in per cent
    Mib peak_memory = 0;
    bool is_idle = false;  // through the whole of the last window
    int idle_samples = 0;
    std::optional<GpuSample> latest;
};

// Whether a job's part on one node looks deadlocked. Stored by number.
enum class Progress : std::uint8_t {
    working,   // or it is not known
    waiting,   // its GPUs are idle and it prints nothing
    spinning,  // as for `waiting`, but some GPU is fully busy while it does no work
};

// What a job is doing on one node. Whatever could not be measured counts as in use.
struct Activity {
    std::vector<GpuUse> gpus;
    bool cpus_are_idle = false;
    bool terminal_is_quiet = false;
    Progress progress = Progress::working;
    std::string evidence;  // for `spinning`: the figures, in words
};

// What a job used over a stretch of time, on all its nodes.
struct Moment {
    Instant at;                   // the end of the stretch
    Millis cpu_time{0};           // since the job's start
    Mib memory = 0;               // the most that is known of, in the stretch
    std::vector<GpuSample> gpus;  // `busy` is -1 for a GPU that could not be read
};

// What a job used over one run. As the list grows, neighbouring moments are merged and `step`
// doubles.
struct History {
    Millis step{0};
    std::vector<Moment> moments;
    std::vector<Mib> peaks;  // for each of the job's nodes, the peak that the moments account for
};

enum class Idleness : std::uint8_t {
    none,
    some_gpus,
    only_gpus,  // a job on one node whose CPUs are at work
    whole,
};

constexpr std::string_view name_of(Idleness idleness) {
    if (idleness == Idleness::some_gpus) return "some_gpus";
    if (idleness == Idleness::only_gpus) return "only_gpus";
    return idleness == Idleness::whole ? "whole" : "";
}

}  // namespace berth
