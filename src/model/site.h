// A cluster as its site file declares it. docs/site-file.md describes the keys.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"

namespace berth {

struct DeclaredGpus {
    std::string model;
    int count = 0;
    Mib memory = 0;
};

// What is left out is detected.
struct DeclaredNode {
    std::string name;
    std::optional<int> cpus;
    std::optional<Mib> memory;
    std::optional<DeclaredGpus> gpus;
    Strings features;
};

struct Queue {
    std::string name;
    Strings nodes;
    Mib default_memory_per_cpu = 0;
    std::optional<Seconds> default_time;
    std::optional<Seconds> max_time;
};

// What LSF's memory numbers mean differs from site to site.
struct LsfHabits {
    bool memory_per_slot = true;
    std::optional<SizeUnit> unit;  // of bare numbers; if empty, MB in rusage[] and KB for -M
};

struct Site {
    std::string name;
    std::vector<DeclaredNode> nodes;
    std::vector<Queue> queues;
    std::string default_queue;
    bool cpu_is_core = false;  // and not a hardware thread
    // Queues, hosts and features that only another cluster has are findings, not refusals.
    bool accept_unknown_names = false;
    std::optional<Seconds> kill_grace;
    LsfHabits lsf;

    const Queue* find_queue(std::string_view wanted) const {
        for (const auto& queue : queues) {
            if (queue.name == wanted) return &queue;
        }
        return nullptr;
    }
};

}  // namespace berth
