// What a job has used over its run, and how busy the queues are.
#include <algorithm>

#include "controller/core/controller.h"

namespace berth::controller {
namespace {

constexpr Seconds kFirstStep{2};
constexpr std::size_t kMostMoments = 256;
// So that a restart of the controller loses little.
constexpr std::size_t kMomentsBetweenWrites = 32;

Moment present_moment(const Job& job, Instant now) {
    Moment moment{now};
    for (std::size_t part = 0; part < job.attempt.parts.size(); ++part) {
        const auto& uses = job.attempt.parts[part].activity.gpus;
        moment.cpu_time += job.attempt.parts[part].cpu_time;
        moment.memory += job.attempt.parts[part].memory;
        for (std::size_t i = 0; i < job.attempt.allocation.at(part).gpus.size(); ++i)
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
    history = {std::max(2 * history.step, span / std::ssize(fewer)), std::move(fewer)};
}

// The stored history may be that of an earlier run, which is then ignored.
History stored_history(State& state, const Job& job) {
    History history = state.ledger().history(job.id);
    const bool is_current = job.attempt.started && !history.moments.empty() &&
                            history.moments.front().at >= *job.attempt.started;
    return is_current ? history : History{kFirstStep};
}

}  // namespace

void note_moment(State& state, const Job& job, Instant now) {
    if (now - job.attempt.started.value_or(now) < kFirstStep / 2) return;
    const auto [found, is_new] = state.histories().try_emplace(job.id);
    History& history = found->second;
    if (is_new) history = stored_history(state, job);
    if (!history.moments.empty() && now - history.moments.back().at < history.step) return;

    history.moments.push_back(present_moment(job, now));
    if (history.moments.size() == kMostMoments) halve(history);
    if (history.moments.size() % kMomentsBetweenWrites == 0) state.ledger().put(job.id, history);
}

void close_history(State& state, const Job& job) {
    const auto history = state.histories().extract(job.id);
    if (history && history.mapped().moments.size() > 1)
        state.ledger().put(job.id, history.mapped());
}

History history_of(State& state, const JobRef& ref) {
    const Job job = one_job(state, ref).job;
    const auto running = state.histories().find(job.id);
    return running == state.histories().end() ? stored_history(state, job) : running->second;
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
