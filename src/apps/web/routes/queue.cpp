// The queue, the nodes and the timeline.
#include <algorithm>
#include <map>

#include "apps/web/routes/routes.h"
#include "base/suggest.h"
#include "client/views/json.h"
#include "client/views/json/values.h"
#include "client/views/wording.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;
using json::list_of;
using json::timestamp;

constexpr std::int64_t kLargestPage = 10'000;

struct Stay {
    const JobView* view;
    Instant start;
    std::optional<Instant> end;
};

struct GpuLane {
    const NodeView* node;
    const Gpu* gpu;
    std::vector<Stay> stays;

    Instant free_from() const {
        Instant last = Instant::min();
        for (const Stay& stay : stays) last = std::max(last, stay.end.value_or(Instant::max()));
        return last;
    }
};

Stay stay_from(const JobView& view, Instant start) {
    const auto& limit = view.spec().time_limit;
    return {&view, start, limit ? std::optional(start + *limit) : std::nullopt};
}

std::vector<GpuLane> lanes_with_holders(const ClusterView& cluster,
                                        const std::vector<JobView>& jobs) {
    std::vector<GpuLane> lanes;
    std::map<std::string_view, std::size_t> by_uuid;
    for (const NodeView& node : cluster.nodes) {
        for (const Gpu& gpu : node.node.hardware.gpus) {
            by_uuid[gpu.uuid] = lanes.size();
            lanes.push_back({&node, &gpu});
        }
    }
    for (const JobView& view : jobs) {
        for (const NodeAllocation& node_allocation : view.job.attempt.allocation) {
            for (const Gpu& gpu : node_allocation.gpus) {
                if (by_uuid.contains(gpu.uuid))
                    lanes[by_uuid.at(gpu.uuid)].stays.push_back(
                        stay_from(view, view.job.attempt.started.value_or(cluster.clock)));
            }
        }
    }
    return lanes;
}

// A booking is for nodes, so it is drawn on those of their GPUs that are free first.
void add_planned(const JobView& view, const Forecast& forecast, std::vector<GpuLane>& lanes) {
    const bool is_whole = view.spec().resources.exclusive;
    const int each = is_whole ? kMostGpusOnNode
                              : divide_up(view.gpus(), static_cast<int>(forecast.nodes.size()));
    for (const auto& node : forecast.nodes) {
        std::vector<GpuLane*> own;
        for (GpuLane& lane : lanes) {
            if (lane.node->node.name == node && lane.gpu->fault.empty()) own.push_back(&lane);
        }
        // Of those that are free by then, the one that has stood empty least.
        std::ranges::stable_sort(own, {}, [&](const GpuLane* lane) {
            const bool is_free = lane->free_from() <= forecast.start + Seconds{60};
            return std::pair(!is_free, is_free
                                           ? Instant::max() - std::max(lane->free_from(), Instant{})
                                           : lane->free_from().time_since_epoch());
        });
        own.resize(std::min(own.size(), static_cast<std::size_t>(each)));
        for (GpuLane* lane : own) lane->stays.push_back(stay_from(view, forecast.start));
    }
}

Json stay_json(const Stay& stay) {
    const Job& job = stay.view->job;
    const JobRef ref{job.submission,
                     job.tasks.empty() ? IndexSet{} : IndexSet::of({job.tasks.first()})};
    Json one;
    one["job"] = ref.text();
    one["name"] = stay.view->spec().name;
    one["user"] = stay.view->submission->owner.name;
    one["planned"] = !job.on_node();
    one["start"] = timestamp(stay.start);
    one["end"] = timestamp(stay.end);
    return one;
}

Json lane_json(const GpuLane& lane) {
    Json one;
    one["node"] = lane.node->node.name;
    one["gpu"] = lane.gpu->index;
    one["model"] = lane.gpu->model;
    one["available"] = lane.node->node.takes_jobs() && lane.gpu->fault.empty();
    one["jobs"] = list_of(lane.stays, stay_json);
    return one;
}

std::string timeline_json(const ClusterView& cluster, const std::vector<JobView>& jobs) {
    std::vector<GpuLane> lanes = lanes_with_holders(cluster, jobs);
    std::int64_t unplanned = 0;
    for (const JobView& view : jobs) {
        if (view.job.state != JobState::pending) continue;
        const bool is_planned = view.forecast && !view.forecast->nodes.empty();
        if (is_planned) add_planned(view, *view.forecast, lanes);
        if (view.gpus() > 0) unplanned += view.job.size() - (is_planned ? 1 : 0);
    }

    Json timeline;
    timeline["now"] = timestamp(cluster.clock);
    timeline["unplanned"] = unplanned;
    timeline["lanes"] = list_of(lanes, lane_json);
    timeline["reservations"] = list_of(cluster.reservations, [](const NodeReservation& one) {
        return Json{{"name", one.name},
                    {"nodes", one.nodes},
                    {"start", timestamp(one.from)},
                    {"end", timestamp(one.until)}};
    });
    return json::dump(timeline);
}

void require_states(const Strings& wanted) {
    Strings known;
    for (int state = 0; state <= static_cast<int>(JobState::ended); ++state)
        known.emplace_back(name_of(static_cast<JobState>(state)));
    for (const auto& state : wanted) require_one_of(state, known, "a state");
}

std::string page_of(const std::vector<JobView>& jobs, const WebRequest& request) {
    const auto offset = static_cast<std::size_t>(request.number("offset", 0, 0, INT32_MAX));
    const auto limit = static_cast<std::size_t>(request.number("limit", 1000, 0, kLargestPage));
    const Strings filter = items(variable(request.query, "q"), " ");
    const auto accepts = [&](std::string_view name) {
        return [wanted = items(variable(request.query, name))](std::string_view value) {
            return wanted.empty() || is_among(value, wanted);
        };
    };
    const auto user = accepts("user");
    const auto queue = accepts("queue");
    const auto state = accepts("state");

    std::vector<JobView> page;
    require_states(items(variable(request.query, "state")));
    std::size_t total = 0;
    std::int64_t tasks = 0;
    for (const JobView& view : jobs) {
        if (!user(view.submission->owner.name) || !queue(view.spec().queue) ||
            !state(name_of(view.job.state)) || !matches({.words = filter}, view))
            continue;
        tasks += view.job.size();
        if (total >= offset && page.size() < limit) page.push_back(view);
        ++total;
    }
    return json::page(page, total, tasks, now());
}

std::vector<JobView> sorted_jobs(const Call& call) {
    JobFilter filter{.forecast = true};
    if (call.request.flag("all")) filter.finished_since = now() - std::chrono::days{7};
    std::vector<JobView> jobs = call.cluster->list(filter).jobs;
    views::sort_for_watching(jobs);
    return jobs;
}

WebResponse list_jobs(const Call& call) {
    return {.body = page_of(sorted_jobs(call), call.request)};
}

WebResponse list_nodes(const Call& call) {
    const ClusterView view = call.cluster->describe_load();
    return {.body = json::cluster(&view, {})};
}

WebResponse show_timeline(const Call& call) {
    return {.body = timeline_json(call.cluster->describe(), sorted_jobs(call))};
}

}  // namespace

Endpoints queue_endpoints() {
    return {{"GET", "jobs", list_jobs},
            {"GET", "nodes", list_nodes},
            {"GET", "timeline", show_timeline}};
}

}  // namespace berth::web
