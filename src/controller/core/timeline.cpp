#include "controller/core/timeline.h"

#include <algorithm>
#include <unordered_map>

namespace berth::controller {
namespace {

struct WaitingTask {
    const Job* job = nullptr;
    IndexSet task;  // empty outside an array
};

// The task that is to start after so many others with this id in the backlog.
std::optional<WaitingTask> nth_task(const State& state, JobId backlog_id, int earlier) {
    // The job may have finished while the forecast was being made.
    const bool is_there =
        backlog_id > 0 ? state.entries().contains(backlog_id) : state.jobs().contains(-backlog_id);
    if (!is_there) return std::nullopt;

    const Entry& entry =
        state.entry(backlog_id > 0 ? backlog_id : state.job(-backlog_id).submission);
    for (const JobId id : entry.startable) {
        const Job& job = state.job(id);
        if (backlog_id_of(job) != backlog_id) continue;
        if (job.tasks.empty()) return WaitingTask{.job = &job};

        const IndexSet tasks = entry.free_tasks(job).value_or(IndexSet{});
        for (const IndexRange& range : tasks.ranges) {
            const int size = ((range.last - range.first) / range.step) + 1;
            if (earlier < size)
                return WaitingTask{&job, IndexSet::of({range.first + (earlier * range.step)})};
            earlier -= size;
        }
    }
    return std::nullopt;
}

// Without its times.
GpuBooking booking_of(const State& state, const Job& job) {
    const PackedSubmission::Outline& outline = state.entry(job.submission).submission.outline();
    const RequestLabel label = label_of(job, outline);
    return {.job = job.ref(),
            .name = std::string(label.name),
            .owner = outline.brief.owner,
            .has_private_name = label.has_private_name};
}

// A node's timeline, beside the GPUs that its lanes stand for.
struct NodeLanes {
    const Node* node = nullptr;
    NodeTimeline* timeline = nullptr;

    void book(std::size_t lane, GpuBooking booking, const NodeAllocation& held) const {
        booking.thousandths = thousandths_of(node->hardware.gpus[lane], held.gpu_share);
        timeline->gpus[lane].bookings.push_back(std::move(booking));
    }

    void book_own_gpus(const GpuBooking& booking, const NodeAllocation& held) const {
        const std::vector<Gpu>& gpus = node->hardware.gpus;
        for (const Gpu& gpu : held.gpus) {
            const auto found = std::ranges::find(gpus, gpu.uuid, &Gpu::uuid);
            if (found != gpus.end())
                book(static_cast<std::size_t>(found - gpus.begin()), booking, held);
        }
    }

    // The scheduler books a number of a node's whole GPUs, and not which. So the job is drawn on
    // those of the same model that have stood empty least by its start, or else come free first.
    void book_likely_gpus(const GpuBooking& booking, const NodeAllocation& held) const {
        const auto rank = [&](std::size_t lane) {
            Instant free_from;
            for (const GpuBooking& other : timeline->gpus[lane].bookings) {
                if (other.start < booking.end.value_or(Instant::max()))
                    free_from = std::max(free_from, other.end.value_or(Instant::max()));
            }
            const bool is_free = free_from <= booking.start + Seconds{60};
            const std::int64_t time = free_from.time_since_epoch().count();
            return std::pair(!is_free, is_free ? -time : time);
        };

        std::vector<std::size_t> lanes;
        for (std::size_t lane = 0; lane < node->hardware.gpus.size(); ++lane) {
            const Gpu& gpu = node->hardware.gpus[lane];
            if (gpu.fault.empty() && std::ranges::count(held.gpus, gpu.model, &Gpu::model) > 0)
                lanes.push_back(lane);
        }
        std::ranges::stable_sort(lanes, {}, rank);
        lanes.resize(std::min(lanes.size(), held.gpus.size()));
        for (const std::size_t lane : lanes) book(lane, booking, held);
    }
};

using LanesByNode = std::unordered_map<std::string_view, NodeLanes>;

NodeTimeline empty_timeline(const Node& node) {
    NodeTimeline timeline{.node = node.name};
    for (const Gpu& gpu : node.hardware.gpus) {
        timeline.gpus.push_back({.index = gpu.index,
                                 .model = gpu.model,
                                 .is_available = node.takes_jobs() && gpu.fault.empty()});
    }
    return timeline;
}

void book_running_job(const State& state, const Job& job, const LanesByNode& lanes, Instant now) {
    for (const NodeAllocation& held : job.attempt.allocation) {
        const auto node = lanes.find(held.node);
        if (node == lanes.end() || held.gpus.empty()) continue;

        GpuBooking booking = booking_of(state, job);
        booking.start = job.attempt.started.value_or(now);
        if (const auto limit = state.spec_of(job).time_limit) booking.end = booking.start + *limit;
        node->second.book_own_gpus(booking, held);
    }
}

}  // namespace

void PlannedTasks::add(const State& state, const scheduler::PlacedTask& placed) {
    const auto& [job, opening, limit] = placed;
    const auto waiting = nth_task(state, job, counts_[job]);
    ++counts_[job];
    if (!waiting || gpus_in(opening.allocation) == 0) return;

    GpuBooking booking = booking_of(state, *waiting->job);
    booking.job.tasks = waiting->task;
    booking.is_planned = true;
    booking.start = opening.start;
    if (limit != Seconds::max()) booking.end = opening.start + limit;
    tasks_.push_back({std::move(booking), opening.allocation});
}

std::set<std::string> PlannedTasks::drop_outdated(const State& state) {
    std::set<std::string> nodes;
    const auto is_waiting = [&](JobId id) {
        return state.job(id).state == JobState::pending && !state.job(id).held;
    };
    std::erase_if(tasks_, [&](const Task& task) {
        if (std::ranges::any_of(state.jobs_named(task.booking.job), is_waiting)) return false;
        for (const NodeAllocation& held : task.allocation) nodes.insert(held.node);
        return true;
    });
    return nodes;
}

std::vector<NodeTimeline> PlannedTasks::timelines(const State& state,
                                                  const std::set<std::string>* only,
                                                  Instant now) const {
    std::vector<NodeTimeline> timelines;
    timelines.reserve(state.nodes().size());  // so that `lanes` can point into it
    LanesByNode lanes;
    for (const Node& node : state.nodes()) {
        if (only != nullptr && !only->contains(node.name)) continue;
        lanes[node.name] = {&node, &timelines.emplace_back(empty_timeline(node))};
    }

    for (const JobId id : state.on_nodes()) book_running_job(state, state.job(id), lanes, now);
    for (const Task& task : tasks_) {
        for (const NodeAllocation& held : task.allocation) {
            const auto node = lanes.find(held.node);
            if (node == lanes.end()) continue;
            if (held.shares_gpus) {
                node->second.book_own_gpus(task.booking, held);
            } else {
                node->second.book_likely_gpus(task.booking, held);
            }
        }
    }
    return timelines;
}

}  // namespace berth::controller
