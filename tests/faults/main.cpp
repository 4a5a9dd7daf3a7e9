// fault-sim COUNT [FIRST-SEED [PLANT]]. With a count of 1, it tells what happens.
#include <cstdio>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "plant.h"
#include "world.h"

int main(int argc, char** argv) {
    using namespace berth;
    const Strings words(argv, argv + argc);
    const auto count = to_number(words.size() > 1 ? words[1] : "");
    const auto first = to_number(words.size() > 2 ? words[2] : "1");
    if (words.size() > 3) faults::chosen_plant = words[3];
    if (!count || !first) {
        std::puts(
            "usage: fault-sim COUNT [FIRST-SEED]\n       fault-sim-planted COUNT FIRST-SEED PLANT");
        return 2;
    }

    std::int64_t jobs = 0;
    std::int64_t faults = 0;
    for (std::int64_t seed = *first; seed < *first + *count; ++seed) {
        const auto verdict = faults::live_through(static_cast<std::uint64_t>(seed), count == 1);
        if (!verdict.broken.empty()) {
            std::puts(formatted("seed {}: {}", seed, verdict.broken).c_str());
            return 1;
        }
        jobs += verdict.jobs;
        faults += verdict.faults;
    }
    std::puts(formatted("{} seeds, {} jobs run and {} faults: every promise was kept", *count, jobs,
                        faults)
                  .c_str());
    return 0;
}
