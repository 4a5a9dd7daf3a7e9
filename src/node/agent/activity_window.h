// One job's samples on one node, over a sliding window and since its start.
#pragma once

#include <deque>

#include "model/activity.h"
#include "model/policy.h"

namespace berth::node {

class ActivityWindow {
public:
    // There is a sample for each of the job's GPUs. It is empty for a GPU that could not be read.
    void add(const std::vector<std::optional<GpuSample>>& samples, const IdleTest& test,
             Instant now);
    void add(const Usage& usage, const IdleTest& test, Instant now);
    Activity activity(const IdleTest& test, Instant now) const;

private:
    // A running total over time. Its points have no gap, and start with the newest point that is at
    // least as old as the window.
    class Series {
    public:
        void add(std::int64_t total, const IdleTest& test, Instant now);
        void clear() { points_.clear(); }
        // How much the total has grown, and in how many samples and how long. Empty unless the
        // samples cover the window.
        struct Growth {
            std::int64_t amount;
            std::int64_t samples;
            Millis time;
        };
        std::optional<Growth> growth(const IdleTest& test, Instant now) const;

    private:
        std::deque<std::pair<Instant, std::int64_t>> points_;
    };
    struct Card {
        Series series;
        int samples = 0;
        std::int64_t total = 0;
        Mib peak_memory = 0;
        int idle_samples = 0;
        std::optional<GpuSample> latest;
    };

    std::vector<Card> cards_;
    Series cpu_;
    std::optional<Instant> last_input_;
};

}  // namespace berth::node
