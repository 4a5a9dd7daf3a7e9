// fault-sim COUNT [FIRST-SEED [PLANT]]. With a count of 1, it tells what happens.
#include <algorithm>
#include <cstdio>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "world.h"

int main(int argc, char** argv) {
    using namespace berth;
    const Strings words(argv, argv + argc);
    const Strings plants{"none", "reply-before-commit", "launch-before-commit",
                         "start-before-claim", "no-lease-keeping"};
    const auto count = to_number(words.size() > 1 ? words[1] : "");
    const auto first = to_number(words.size() > 2 ? words[2] : "1");
    const auto plant = std::ranges::find(plants, words.size() > 3 ? words[3] : "none");
    if (!count || !first || plant == plants.end()) {
        std::puts(formatted("usage: fault-sim COUNT [FIRST-SEED [{}]]", join(plants, "|")).c_str());
        return 2;
    }
    std::int64_t jobs = 0;
    std::int64_t faults = 0;
    for (std::int64_t seed = *first; seed < *first + *count; ++seed) {
        const auto verdict =
            faults::live_through(static_cast<std::uint64_t>(seed),
                                 static_cast<faults::Plant>(plant - plants.begin()), count == 1);
        jobs += verdict.jobs;
        faults += verdict.faults;
        if (verdict.broken.empty()) continue;
        std::puts(formatted("seed {}: {}", seed, verdict.broken).c_str());
        return 1;
    }
    std::puts(formatted("{} seeds, {} jobs run and {} faults: every promise was kept", *count, jobs,
                        faults)
                  .c_str());
    return 0;
}
