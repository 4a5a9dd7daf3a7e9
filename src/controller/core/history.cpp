// What a job has used over its run, and how busy the queues are.
#include <algorithm>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr Seconds kFirstStep{2};
constexpr std::size_t kMostMoments = 256;
// So that a restart of the controller loses little.
constexpr std::size_t kMomentsBetweenWrites = 32;

// Samples grow rare, and miss what a job takes between two of them. A node's peak misses nothing,
// so a peak that has risen since the last moment stands for that node's memory in this one.
Moment present_moment(const Job& job, Instant now, std::vector<Mib>& peaks) {
    Moment moment{now};
    peaks.resize(job.attempt.parts.size());
    for (std::size_t index = 0; index < job.attempt.parts.size(); ++index) {
        const Part& part = job.attempt.parts[index];
        moment.cpu_time += part.cpu_time;
        moment.memory += part.peak_memory > peaks[index] ? part.peak_memory : part.memory;
        peaks[index] = std::max(peaks[index], part.peak_memory);

        const auto& uses = part.activity.gpus;
        for (std::size_t i = 0; i < job.attempt.allocation.at(index).gpus.size(); ++i)
            moment.gpus.push_back(
                (i < uses.size() ? uses[i].latest : std::nullopt).value_or(GpuSample{.busy = -1}));
    }
    return moment;
}

// The mean of the loads, and the greater of the memories.
Moment merged(const Moment& earlier, Moment later) {
    later.memory = std::max(later.memory, earlier.memory);
    for (std::size_t i = 0; i < std::min(earlier.gpus.size(), later.gpus.size()); ++i) {
        const auto [least, most] = std::minmax({earlier.gpus[i].busy, later.gpus[i].busy});
        later.gpus[i] = {least < 0 ? most : (least + most + 1) / 2,
                         std::max(earlier.gpus[i].memory, later.gpus[i].memory)};
    }
    return later;
}

void halve(History& history) {
    std::vector<Moment> fewer;
    for (std::size_t i = 0; i + 1 < history.moments.size(); i += 2)
        fewer.push_back(merged(history.moments[i], history.moments[i + 1]));
    const Millis span = fewer.back().at - fewer.front().at;
    history.step = std::max(2 * history.step, span / std::ssize(fewer));
    history.moments = std::move(fewer);
}

// The stored history may be that of an earlier run, which is then ignored.
History stored_history(State& state, const Job& job) {
    History history = state.ledger().history(job.id);
    const bool is_current = job.attempt.started && !history.moments.empty() &&
                            history.moments.front().at >= *job.attempt.started;
    return is_current ? history : History{kFirstStep};
}

// A run that ended before its first moment has no stored history, which saves a write for each of
// an array's short tasks. Its outcome says as much.
History history_of_short_run(const Job& job, Instant started, const Outcome& outcome) {
    Moment start{.at = started};
    start.gpus.assign(static_cast<std::size_t>(gpus_in(job.attempt.allocation)), {.busy = -1});
    Moment end{.at = std::max(outcome.at, started + Millis{1}),
               .cpu_time = outcome.cpu_time,
               .memory = outcome.peak_memory,
               .gpus = start.gpus};
    for (std::size_t i = 0; i < std::min(end.gpus.size(), outcome.gpus.size()); ++i)
        end.gpus[i] = outcome.gpus[i].latest.value_or(end.gpus[i]);
    return {.step = kFirstStep, .moments = {start, end}};
}

}  // namespace

void note_moment(State& state, const Job& job, Instant now) {
    if (now - job.attempt.started.value_or(now) < kFirstStep / 2) return;
    const auto [found, is_new] = state.histories().try_emplace(job.id);
    History& history = found->second;
    if (is_new) history = stored_history(state, job);
    if (!history.moments.empty() && now - history.moments.back().at < history.step) return;

    history.moments.push_back(present_moment(job, now, history.peaks));
    if (history.moments.size() == kMostMoments) halve(history);
    if (history.moments.size() % kMomentsBetweenWrites == 0) state.ledger().put(job.id, history);
}

void close_history(State& state, const Job& job, Instant ended) {
    auto running = state.histories().extract(job.id);
    // The controller may have restarted since the run's last sample.
    History history = running ? std::move(running.mapped()) : stored_history(state, job);
    if (history.moments.empty()) return;

    const Moment before = history.moments.back();
    Moment last = present_moment(job, std::max(ended, before.at + Millis{1}), history.peaks);
    // A part that was lost has no total.
    last.cpu_time = std::max(last.cpu_time, before.cpu_time);
    history.moments.push_back(std::move(last));
    state.ledger().put(job.id, history);
}

History history_of(State& state, const JobRef& ref) {
    const Job job = one_job(state, ref).job;
    const auto running = state.histories().find(job.id);
    if (running != state.histories().end()) return running->second;

    History history = stored_history(state, job);
    const bool was_measured = job.attempt.started && job.outcome && job.outcome->peak_memory > 0;
    if (!history.moments.empty() || !was_measured) return history;
    return history_of_short_run(job, *job.attempt.started, *job.outcome);
}

void add_load(const State& state, ClusterView& cluster) {
    for (const Queue& queue : cluster.queues) cluster.loads.push_back({queue.name});
    for (const auto& [id, entry] : state.entries()) {
        const PackedSubmission::Outline& outline = entry.submission.outline();
        const auto load = std::ranges::find(cluster.loads, outline.brief.queue, &QueueLoad::name);
        if (load == cluster.loads.end()) continue;

        const int pending = entry.pending_tasks();
        load->running += entry.tally.running;
        load->pending += pending;
        load->pending_gpus += std::int64_t{pending} * outline.gpus;
        if (!entry.is_ready || entry.waiting_tasks() == 0) continue;
        load->longest_wait = std::max(load->longest_wait,
                                      std::chrono::floor<Seconds>(cluster.clock - outline.since));
    }
}

}  // namespace berth::controller
