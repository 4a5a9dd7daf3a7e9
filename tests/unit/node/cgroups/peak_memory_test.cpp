#include "node/cgroups/peak_memory.h"

#include "support.h"

namespace berth::node {
namespace {

constexpr std::int64_t mib_in_bytes(std::int64_t count) { return count << 20; }

TEST(PeakMemory, ReadsBothVersionsAndCountsSharedMemoryAsHeld) {
    const auto stat = [](std::string_view anonymous, std::string_view files,
                         std::string_view mapped) {
        return formatted("{} {}\n{} {}\nshmem {}\n{} {}\n", anonymous, mib_in_bytes(10), files,
                         mib_in_bytes(500), mib_in_bytes(40), mapped, mib_in_bytes(45));
    };
    for (const std::string& text : {stat("total_rss", "total_cache", "total_mapped_file"),
                                    stat("anon", "file", "file_mapped")}) {
        const MemoryReading reading = parse_memory(text, mib_in_bytes(599), 0);
        EXPECT_EQ(std::tuple(reading.held, reading.cache, reading.mapped, reading.peak),
                  std::tuple(50, 460, 5, 599));
    }
}

TEST(PeakMemory, LeavesOutFilesThatWereReadOrMapped) {
    PeakMemory peak;
    peak.add({.held = 3, .cache = 596, .mapped = 500, .peak = 599});
    peak.add({.held = 0, .cache = 20, .peak = 599});
    peak.add_largest_process(503);
    EXPECT_EQ(peak.estimate(), 3);
}

TEST(PeakMemory, SeesASpikeBetweenTwoSamples) {
    PeakMemory peak;
    peak.add({.held = 3, .cache = 10, .peak = 410});
    EXPECT_EQ(peak.estimate(), 400);
}

}  // namespace
}  // namespace berth::node
