#include "node/agent/hang_watch.h"

#include <algorithm>

#include "base/format.h"

namespace berth::node {
namespace {

// In per cent. docs/administrators/gpus.md says what these rest on.
constexpr int kIdleBelow = 3;
constexpr int kLeastBusyWhenSpinning = 80;
constexpr int kMostMemoryBusyWhenSpinning = 1;
// A GPU that spins draws no more than one of these.
constexpr double kOfWorkingPower = 0.6;
constexpr double kOfPowerLimit = 0.3;

constexpr double kWeightOfNewSample = 0.1;
// Nothing is known of a longer gap between samples.
constexpr Seconds kLongestSampleGap{30};

bool is_idle_load(const GpuLoad& load) { return load.busy >= 0 && load.busy < kIdleBelow; }

}  // namespace

bool HangWatch::Card::spins_under(const GpuLoad& load) const {
    if (load.busy < kLeastBusyWhenSpinning || load.memory_busy == kNotMeasured ||
        load.memory_busy > kMostMemoryBusyWhenSpinning)
        return false;
    // Without its power, only a change from the job's past tells this from pure arithmetic.
    if (load.watts == kNotMeasured) return has_worked;
    return load.watts <= std::max(kOfWorkingPower * working_watts, kOfPowerLimit * load.most_watts);
}

void HangWatch::Card::add_work(const GpuLoad& load) {
    has_worked = has_worked || load.memory_busy > kMostMemoryBusyWhenSpinning;
    // The power takes a moment to fall when a hang begins, which must not pass for the job's usual.
    if (load.watts == kNotMeasured || load.memory_busy <= kMostMemoryBusyWhenSpinning) return;
    const double weight = working_watts == 0 ? 1 : kWeightOfNewSample;
    working_watts += weight * (load.watts - working_watts);
}

void HangWatch::add(const std::vector<std::optional<GpuLoad>>& loads, Instant now) {
    if (std::ranges::any_of(loads, [](const auto& load) { return !load; })) return;
    if (last_sample_ && (now < *last_sample_ || now - *last_sample_ > kLongestSampleGap)) {
        stalled_since_.reset();
        spinning_since_.reset();
    }
    last_sample_ = now;

    cards_.resize(loads.size());
    bool is_working = false;
    for (std::size_t i = 0; i < loads.size(); ++i) {
        Card& card = cards_[i];
        card.latest = loads[i].value_or(GpuLoad{});
        card.is_spinning = card.spins_under(card.latest);
        if (card.is_spinning || is_idle_load(card.latest)) continue;
        card.add_work(card.latest);
        is_working = true;
    }

    if (is_working) {
        end_stall(now);
        return;
    }
    stalled_since_ = stalled_since_.value_or(now);
    if (std::ranges::any_of(cards_, &Card::is_spinning)) {
        spinning_since_ = spinning_since_.value_or(now);
    } else {
        spinning_since_.reset();
    }
}

void HangWatch::add(const Usage& usage, Instant now) {
    if (output_position_ && usage.output_position != output_position_) end_stall(now);
    output_position_ = usage.output_position;
}

void HangWatch::end_stall(Instant now) {
    longest_spin_ = std::max(longest_spin_, now - spinning_since_.value_or(now));
    stalled_since_.reset();
    spinning_since_.reset();
}

void HangWatch::judge(Seconds window, Instant now, Activity& activity) const {
    // The supervisor of an older release does not say whether its job prints.
    const bool is_known =
        output_position_ && last_sample_ && now - *last_sample_ <= kLongestSampleGap;
    if (!is_known || now - stalled_since_.value_or(now) < window) return;
    activity.progress = Progress::waiting;

    const Millis spin = now - spinning_since_.value_or(now);
    const auto card = std::ranges::find_if(cards_, &Card::is_spinning);
    if (card == cards_.end() || spin < std::max<Millis>(window, 2 * longest_spin_)) return;
    activity.progress = Progress::spinning;
    activity.evidence = formatted("{}% busy with no memory traffic", card->latest.busy);
    if (card->latest.watts == kNotMeasured) return;
    activity.evidence += formatted(", at {} W", card->latest.watts);
    if (card->working_watts > 0)
        activity.evidence += formatted(" where its work drew {:.0f} W", card->working_watts);
}

}  // namespace berth::node
