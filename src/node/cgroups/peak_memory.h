// The most memory that a job has needed, leaving out the page cache, which the kernel can drop.
//
// No counter of the kernel's says this. Its peak includes the cache, and samples miss a short
// spike. So the estimate is the highest of three figures, each of which leaves the cache out:
//
//   the highest sample of what the job held
//   the kernel's peak, less the most cache that any sample saw
//   the largest process's peak, less the most mapped files that any sample saw
#pragma once

#include <string_view>

#include "base/units.h"

namespace berth::node {

struct MemoryReading {
    Mib held = 0;    // anonymous and shared memory, files in tmpfs included
    Mib cache = 0;   // the pages and directory entries of files on disk
    Mib mapped = 0;  // the part of the cache that processes have mapped
    Mib peak = 0;    // of everything together; 0 if the kernel does not say
};

// `stat` is the text of memory.stat, of either version. `kernel_bytes` is what version 1 counts
// apart from that file, which is mostly directory entries.
MemoryReading parse_memory(std::string_view stat, std::int64_t peak_bytes,
                           std::int64_t kernel_bytes);

class PeakMemory {
public:
    void add(const MemoryReading& reading);
    void add_largest_process(Mib resident);
    Mib estimate() const { return estimate_; }

private:
    Mib estimate_ = 0;
    Mib most_cache_ = 0;
    Mib most_mapped_ = 0;
    Mib kernel_peak_ = 0;
};

}  // namespace berth::node
