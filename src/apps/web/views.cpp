// The JSON that only the API gives.
#include <md4c-html.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "apps/berth/json.h"
#include "apps/berth/site/commands.h"
#include "apps/web/api.h"
#include "base/format.h"
#include "os/clock.h"

namespace berth {
namespace {

using Members = std::vector<Tree>;
using std::chrono::days;

Tree time_or_null(const char* key, std::optional<Instant> at) {
    return at ? Tree::text(key, format_utc_time(*at)) : Tree::null(key);
}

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
        return stays.empty() ? Instant::min() : stays.back().end.value_or(Instant::max());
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
Tree share_history(const std::vector<Charge>& charges, Instant first, Instant today,
                   Seconds half_life) {
    const double kept = std::pow(0.5, 24 / in_hours(half_life));
    std::map<Instant, std::map<std::string, double>> bills;
    for (const Charge& charge : charges) bills[charge.day][charge.user] += charge.billed;
    Tree history{.key = "share_history", .kind = Tree::Kind::list};
    std::map<std::string, double> usage;
    for (Instant day = bills.empty() ? first : std::min(first, bills.begin()->first); day <= today;
         day += days{1}) {
        for (auto& [user, amount] : usage) amount *= kept;
        for (const auto& [user, amount] : bills[day]) usage[user] += amount;
        double total = 0;
        for (const auto& [user, amount] : usage) total += amount;
        for (const auto& [user, amount] : day < first || total <= 0 ? decltype(usage){} : usage)
            history.children.push_back(Tree::object(
                {}, {Tree::text("day", format_utc_time(day).substr(0, 10)),
                     Tree::text("user", user), Tree::real("used_share", amount / total)}));
    }
    return history;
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
    const auto stay_members = [](const Stay& stay) {
        const Job& job = stay.view->job;
        const JobRef ref{job.submission,
                         job.tasks.empty() ? IndexSet{} : IndexSet::of({job.tasks.first()})};
        return Members{Tree::text("job", ref.text()),
                       Tree::text("name", stay.view->spec().name),
                       Tree::text("user", stay.view->submission->owner.name),
                       Tree::flag("planned", !job.on_node()),
                       time_or_null("start", stay.start),
                       time_or_null("end", stay.end)};
    };
    return json::tree(Tree::object(
        {}, {time_or_null("now", cluster.clock), Tree::number("unplanned", unplanned),
             Tree::list("lanes", lanes,
                        [&](const GpuLane& lane) {
                            return Members{Tree::text("node", lane.node->node.name),
                                           Tree::number("gpu", lane.gpu->index),
                                           Tree::text("model", lane.gpu->model),
                                           Tree::flag("available", lane.node->node.takes_jobs() &&
                                                                       lane.gpu->fault.empty()),
                                           Tree::list("jobs", lane.stays, stay_members)};
                        }),
             Tree::list("reservations", cluster.reservations, [](const NodeReservation& one) {
                 return Members{Tree::text("name", one.name), Tree::texts("nodes", one.nodes),
                                time_or_null("start", one.from), time_or_null("end", one.until)};
             })}));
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
    return json::tree(Tree::object(
        {}, {Tree::list("samples", moments, [&](const Moment& moment) {
            const auto& busy = cpus[static_cast<std::size_t>(&moment - moments.data())];
            return Members{time_or_null("at", moment.at),
                           busy ? Tree::real("cpus_busy", *busy) : Tree::null("cpus_busy"),
                           Tree::number("memory_mib", moment.memory),
                           Tree::list("gpus", moment.gpus, [](const GpuSample& gpu) {
                               if (gpu.busy < 0)
                                   return Members{Tree::null("busy_percent"),
                                                  Tree::null("memory_mib")};
                               return Members{Tree::number("busy_percent", gpu.busy),
                                              Tree::number("memory_mib", gpu.memory)};
                           })};
        })}));
}

// A log's end starts at a line, or at a redrawing of a progress bar, unless that would leave
// nothing.
std::string log_json(const LogPiece& piece, bool is_from_the_end) {
    const std::string_view text = piece.bytes;
    const std::size_t skipped =
        is_from_the_end && piece.offset > 0 ? trim_end(text, "\r\n").find_first_of("\r\n") + 1 : 0;
    return json::tree(Tree::object(
        {},
        {Tree::number("offset", piece.offset + static_cast<std::int64_t>(skipped)),
         Tree::number("next", piece.offset + std::ssize(text)), Tree::number("size", piece.size),
         Tree::text("text", std::string(text.substr(skipped)))}));
}

std::string usage_json(Cluster& cluster, int count) {
    const Seconds half_life = cluster.describe().scheduling.half_life;
    const Instant today = std::chrono::floor<days>(now());
    const Instant first = today - days{count - 1};
    // Earlier days still weigh on the shares of these.
    UsageReport usage_report = cluster.usage_report(
        {.since = first - std::min<Seconds>(5 * half_life, days{398 - count}), .by_day = true});
    const Tree shares = share_history(usage_report.charges, first, today, half_life);
    std::erase_if(usage_report.charges, [&](const Charge& charge) { return charge.day < first; });
    return json::tree(Tree::object(
        {},
        {Tree::text("first_day", format_utc_time(first).substr(0, 10)), Tree::number("days", count),
         Tree::list("usage", usage_report.charges,
                    [](const Charge& one) {
                        return Members{Tree::text("day", format_utc_time(one.day).substr(0, 10)),
                                       Tree::text("user", one.user),
                                       Tree::text("account", one.account),
                                       Tree::text("queue", one.queue),
                                       Tree::text("model", one.model),
                                       Tree::number("jobs", one.jobs),
                                       Tree::real("gpu_hours", one.gpu_hours),
                                       Tree::real("idle_gpu_hours", one.idle_gpu_hours),
                                       Tree::real("cpu_hours", one.cpu_hours),
                                       Tree::real("billed", one.billed)};
                    }),
         Tree::list("shares", usage_report.shares,
                    [](const ShareLine& one) {
                        return Members{Tree::text("account", one.account),
                                       Tree::text("user", one.user),
                                       Tree::number("depth", one.depth),
                                       Tree::real("share", one.share),
                                       Tree::real("used_share", one.used_share),
                                       Tree::real("factor", one.factor)};
                    }),
         shares}));
}

std::string guide_json(const SiteView& site) {
    const std::string markdown = site_guide(site);
    std::string html;
    const auto append = [](const MD_CHAR* text, MD_SIZE size, void* out) {
        static_cast<std::string*>(out)->append(text, size);
    };
    md_html(markdown.data(), static_cast<MD_SIZE>(markdown.size()), append, &html,
            MD_FLAG_TABLES | MD_FLAG_NOHTML, 0);
    return json::tree(
        Tree::object({}, {Tree::text("markdown", markdown), Tree::text("html", html)}));
}

}  // namespace berth
