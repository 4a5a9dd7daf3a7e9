#include "node/cgroups/peak_memory.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace berth::node {

MemoryReading parse_memory(std::string_view stat, std::int64_t peak_bytes,
                           std::int64_t kernel_bytes) {
    std::map<std::string_view, std::int64_t> bytes;
    for (const std::string_view line : split(stat, "\n")) {
        const Cut field = cut(line, ' ');
        bytes[field.before] = to_number(field.after).value_or(0);
    }

    // Each sum has version 1's name and then version 2's. Both count shared memory as files.
    const std::int64_t anonymous = bytes["total_rss"] + bytes["anon"];
    const std::int64_t files = bytes["total_cache"] + bytes["file"];
    const std::int64_t mapped = bytes["total_mapped_file"] + bytes["file_mapped"];
    const std::int64_t entries = kernel_bytes + bytes["slab_reclaimable"];
    const std::int64_t shared = std::max(bytes["total_shmem"], bytes["shmem"]);

    const auto in_mib = [](std::int64_t count) {
        return (std::max<std::int64_t>(count, 0) + (1 << 20) - 1) >> 20;
    };
    return {.held = in_mib(anonymous + shared),
            .cache = in_mib(files - shared + entries),
            .mapped = in_mib(mapped - shared),
            .peak = peak_bytes >> 20};
}

void PeakMemory::add(const MemoryReading& reading) {
    most_cache_ = std::max(most_cache_, reading.cache);
    most_mapped_ = std::max(most_mapped_, reading.mapped);
    kernel_peak_ = reading.peak;
    estimate_ = std::max({estimate_, reading.held, reading.peak - most_cache_});
}

// A process's figure also has the libraries that some other cgroup is charged for.
void PeakMemory::add_largest_process(Mib resident) {
    const Mib own = resident - most_mapped_;
    estimate_ = std::max(estimate_, kernel_peak_ > 0 ? std::min(own, kernel_peak_) : own);
}

}  // namespace berth::node
