// Tells a deadlocked job from a working one, on one node.
//
// A rank that waits in a collective runs a kernel that polls a flag. Its GPU is 100% busy, but
// moves no memory and draws little more than idle power. A job has stalled while each of its GPUs
// spins like that or is idle, and it prints nothing. The stall is reported once it has lasted for
// the site's window, and for twice as long as any stall that the job has come out of. So a job
// whose ranks always wait ten minutes for a checkpoint is reported at most once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/activity.h"
#include "protocol/messages/gpus.h"

namespace berth::node {

class HangWatch {
public:
    // There is a load for each of the job's GPUs, about once a second.
    void add(const std::vector<std::optional<GpuLoad>>& loads, Instant now);
    void add(const Usage& usage, Instant now);
    // Fills in the activity's progress and evidence.
    void judge(Seconds window, Instant now, Activity& activity) const;

private:
    struct Card {
        double working_watts = 0;  // a moving mean, over the samples in which it did real work
        bool has_worked = false;
        bool is_spinning = false;
        GpuLoad latest;

        bool spins_under(const GpuLoad& load) const;
        void add_work(const GpuLoad& load);
    };

    void end_stall(Instant now);

    std::vector<Card> cards_;
    std::optional<Instant> last_sample_;
    std::optional<std::int64_t> output_position_;
    std::optional<Instant> stalled_since_;
    std::optional<Instant> spinning_since_;  // within that stall
    Millis longest_spin_{0};                 // of those that have ended
};

}  // namespace berth::node
