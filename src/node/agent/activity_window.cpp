#include "node/agent/activity_window.h"

namespace berth::node {

void ActivityWindow::Series::add(std::int64_t total, const IdleTest& test, Instant now) {
    if (!points_.empty() &&
        (now < points_.back().first || now - points_.back().first > test.longest_gap()))
        clear();
    points_.emplace_back(now, total);
    while (points_.size() > 2 && now - points_[1].first >= test.window) points_.pop_front();
}

auto ActivityWindow::Series::growth(const IdleTest& test, Instant now) const
    -> std::optional<Growth> {
    if (points_.size() < 2 || now - points_.back().first > test.longest_gap()) return std::nullopt;
    const Growth whole{points_.back().second - points_.front().second, std::ssize(points_) - 1,
                       points_.back().first - points_.front().first};
    return whole.time >= test.window ? std::optional(whole) : std::nullopt;
}

void ActivityWindow::add(const std::vector<std::optional<GpuSample>>& samples, const IdleTest& test,
                         Instant now) {
    cards_.resize(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
        Card& card = cards_[i];
        const auto& sample = samples[i];
        card.latest = sample;
        if (sample) card.peak_memory = std::max(card.peak_memory, sample->memory);
        if (!sample || sample->busy < 0) {
            card.series.clear();
            continue;
        }
        ++card.samples;
        if (sample->busy < test.gpu_below) ++card.idle_samples;
        card.total += sample->busy;
        card.series.add(card.total, test, now);
    }
}

void ActivityWindow::add(const Usage& usage, const IdleTest& test, Instant now) {
    cpu_.add(usage.cpu_time.count(), test, now);
    last_input_ = std::max(last_input_, usage.last_input);
}

Activity ActivityWindow::activity(const IdleTest& test, Instant now) const {
    const auto cpu = cpu_.growth(test, now);
    Activity activity{
        .cpus_are_idle = cpu && cpu->amount * 100 < cpu->time.count() * test.cpu_below,
        .terminal_is_quiet = cpu && (!last_input_ || now - *last_input_ >= test.window)};
    for (const Card& card : cards_) {
        const auto busy = card.series.growth(test, now);
        // Rounded up, so that a GPU that did any work does not show as unused.
        const auto mean = card.samples == 0 ? 0 : (card.total + card.samples - 1) / card.samples;
        activity.gpus.push_back({.samples = card.samples,
                                 .busy = static_cast<int>(mean),
                                 .peak_memory = card.peak_memory,
                                 .is_idle = busy && busy->amount < busy->samples * test.gpu_below,
                                 .idle_samples = card.idle_samples,
                                 .latest = card.latest});
    }
    return activity;
}

}  // namespace berth::node
