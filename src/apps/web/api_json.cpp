// The JSON that only the API gives.
#include <md4c-html.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "apps/web/api.h"
#include "base/format.h"
#include "client/views/guide.h"
#include "client/views/json/values.h"
#include "os/clock.h"

namespace berth::web {
namespace {

using json::Json;
using json::list_of;
using json::timestamp;
using std::chrono::days;

std::string date_of(Instant day) { return format_utc_time(day).substr(0, 10); }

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

// Each user's part of all the bills so far, as they had decayed by the end of each day.
Json share_history(const std::vector<Charge>& charges, Instant first, Instant today,
                   Seconds half_life) {
    const double kept = std::pow(0.5, 24 / in_hours(half_life));
    std::map<Instant, std::map<std::string, double>> bills;
    for (const Charge& charge : charges) bills[charge.day][charge.user] += charge.billed;
    Json history = Json::array();
    std::map<std::string, double> usage;
    for (Instant day = bills.empty() ? first : std::min(first, bills.begin()->first); day <= today;
         day += days{1}) {
        for (auto& [user, amount] : usage) amount *= kept;
        for (const auto& [user, amount] : bills[day]) usage[user] += amount;
        double total = 0;
        for (const auto& [user, amount] : usage) total += amount;
        for (const auto& [user, amount] : day < first || total <= 0 ? decltype(usage){} : usage)
            history.push_back(
                {{"day", date_of(day)}, {"user", user}, {"used_share", amount / total}});
    }
    return history;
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

Json gpu_sample_json(const GpuSample& gpu) {
    // Of a MIG slice, only the memory can be read.
    const bool was_read = gpu.busy >= 0 || gpu.memory > 0;
    Json one;
    one["busy_percent"] = gpu.busy >= 0 ? Json(gpu.busy) : Json();
    one["memory_mib"] = was_read ? Json(gpu.memory) : Json();
    return one;
}

Json charge_json(const Charge& charge) {
    Json one;
    one["day"] = date_of(charge.day);
    one["user"] = charge.user;
    one["account"] = charge.account;
    one["queue"] = charge.queue;
    one["model"] = charge.model;
    one["jobs"] = charge.jobs;
    one["gpu_hours"] = charge.gpu_hours;
    one["idle_gpu_hours"] = charge.idle_gpu_hours;
    one["cpu_hours"] = charge.cpu_hours;
    one["billed"] = charge.billed;
    return one;
}

Json share_line_json(const ShareLine& line) {
    Json one;
    one["account"] = line.account;
    one["user"] = line.user;
    one["depth"] = line.depth;
    one["share"] = line.share;
    one["used_share"] = line.used_share;
    one["factor"] = line.factor;
    return one;
}

}  // namespace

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

std::string history_json(const History& history) {
    // CPU time is sampled less often than GPUs are, so each rate is spread over the moments that it
    // covers.
    const auto& moments = history.moments;
    std::vector<std::optional<double>> cpus(moments.size());
    for (std::size_t from = 0, to = 1; to < moments.size(); ++to) {
        const Millis span = moments[to].at - moments[from].at;
        if (moments[to].cpu_time == moments[from].cpu_time && span < Seconds{60}) continue;
        const double rate = in_hours(moments[to].cpu_time - moments[from].cpu_time) /
                            in_hours(std::max(span, Millis{1}));
        for (; from < to; ++from) cpus[from + 1] = std::max(rate, 0.0);
    }

    Json samples = Json::array();
    for (std::size_t i = 0; i < moments.size(); ++i) {
        Json& sample = samples.emplace_back();
        sample["at"] = timestamp(moments[i].at);
        sample["cpus_busy"] = json::or_null(cpus[i]);
        sample["memory_mib"] = moments[i].memory;
        sample["gpus"] = list_of(moments[i].gpus, gpu_sample_json);
    }
    return json::dump({{"samples", samples}});
}

// A log's end starts at a line, or at a redrawing of a progress bar, unless that would leave
// nothing.
std::string log_json(const LogPiece& piece, bool is_from_the_end) {
    const std::string_view text = piece.bytes;
    const std::size_t skipped =
        is_from_the_end && piece.offset > 0 ? trim_end(text, "\r\n").find_first_of("\r\n") + 1 : 0;
    return json::dump({{"offset", piece.offset + static_cast<std::int64_t>(skipped)},
                       {"next", piece.offset + std::ssize(text)},
                       {"size", piece.size},
                       {"text", text.substr(skipped)}});
}

std::string usage_json(BerthCluster& cluster, int count) {
    const Seconds half_life = cluster.describe().scheduling.half_life;
    const Instant today = std::chrono::floor<days>(now());
    const Instant first = today - days{count - 1};
    // Earlier days still weigh on the shares of these.
    UsageReport usage_report = cluster.usage_report(
        {.since = first - std::min<Seconds>(5 * half_life, days{398 - count}), .by_day = true});
    const Json shares = share_history(usage_report.charges, first, today, half_life);
    std::erase_if(usage_report.charges, [&](const Charge& charge) { return charge.day < first; });

    Json usage;
    usage["first_day"] = date_of(first);
    usage["days"] = count;
    usage["usage"] = list_of(usage_report.charges, charge_json);
    usage["shares"] = list_of(usage_report.shares, share_line_json);
    usage["share_history"] = shares;
    return json::dump(usage);
}

std::string caller_json(const TokenReply& caller, const std::string& site) {
    return json::dump({{"user", caller.user}, {"operator", caller.is_operator}, {"site", site}});
}

std::string guide_json(const SiteView& site) {
    const std::string markdown = views::site_guide(site);
    std::string html;
    const auto append = [](const MD_CHAR* text, MD_SIZE size, void* out) {
        static_cast<std::string*>(out)->append(text, size);
    };
    md_html(markdown.data(), static_cast<MD_SIZE>(markdown.size()), append, &html,
            MD_FLAG_TABLES | MD_FLAG_NOHTML, 0);
    return json::dump({{"markdown", markdown}, {"html", html}});
}

}  // namespace berth::web
