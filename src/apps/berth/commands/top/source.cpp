#include "apps/berth/commands/top/source.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/format.h"
#include "client/connection/subscription.h"
#include "client/views/wording.h"
#include "os/clock.h"
#include "os/system.h"

namespace berth::cli {
namespace {

constexpr Seconds kOwnRefresh{1};
constexpr Seconds kForeignRefresh{15};

// A foreign scheduler says how many GPUs each job has on a node, but not which.
void assign_unnumbered_gpus(ClusterView& cluster, const std::vector<JobView>& jobs) {
    std::map<std::string_view, NodeView*> nodes;
    for (NodeView& view : cluster.nodes) nodes[view.node.name] = &view;
    for (const JobView& view : jobs) {
        for (const NodeAllocation& held : view.job.attempt.allocation) {
            if (!nodes.contains(held.node)) continue;
            NodeView& node = *nodes.at(held.node);
            std::size_t left = held.gpus.size();
            for (const Gpu& gpu : node.node.hardware.gpus) {
                if (left == 0 || gpu.index >= 0 || !gpu.occupied || !node.jobs_on(gpu).empty())
                    continue;
                node.holders.push_back({gpu.uuid, view.job.ref(), view.submission->owner.name});
                --left;
            }
        }
    }
}

std::set<std::string> nodes_of_jobs(const std::vector<JobView>& jobs) {
    std::set<std::string> nodes;
    for (const JobView& view : jobs) {
        for (const NodeAllocation& held : view.job.attempt.allocation) nodes.insert(held.node);
    }
    return nodes;
}

class PollingSource final : public Source {
public:
    explicit PollingSource(Cluster& cluster) : cluster_(cluster) {}

    void update(const Interest& interest, Snapshot& snapshot) override {
        const bool is_due = due_.passed();
        if (is_due) poll(snapshot);
        if (!is_due && interest.filter == filter_) return;
        filter_ = interest.filter;

        // At another site, the user may have another name.
        const QueryMatcher matcher({.words = filter_.words});
        const auto is_picked = [&](const JobView& view) {
            return (!filter_.only_own || view.submission->owner.uid == geteuid()) &&
                   matcher.matches(view);
        };
        snapshot.jobs.clear();
        std::ranges::copy_if(jobs_, std::back_inserter(snapshot.jobs), is_picked);
        snapshot.first = 0;
        snapshot.total = snapshot.jobs.size();
        snapshot.nodes_of_picked_jobs = nodes_of_jobs(snapshot.jobs);
    }
    int descriptor() const override { return -1; }
    Millis time_to_update() const override { return due_.remaining(); }

private:
    void poll(Snapshot& snapshot) {
        // So that watching a large queue takes at most a tenth of the scheduler's time.
        constexpr int kRestForEachLook = 10;
        const Stopwatch taken;
        due_ = Deadline(kOwnRefresh);
        ClusterView cluster = cluster_.describe();
        jobs_ = cluster_.list({.forecast = true}).jobs;
        views::sort_for_watching(jobs_);
        assign_unnumbered_gpus(cluster, jobs_);

        snapshot = {.cluster = std::move(cluster)};
        for (const JobView& view : jobs_) {
            if (!view.job.on_node()) {
                snapshot.waiting += view.job.size();
                continue;
            }
            snapshot.running += view.job.size();
            if (view.job.attempt.hung_since) ++snapshot.hung;
        }
        const Seconds pause = polling_pause(cluster_);
        due_ = Deadline(std::max<Millis>(pause, kRestForEachLook * taken.elapsed()));
    }

    Cluster& cluster_;
    std::vector<JobView> jobs_;
    Filter filter_;
    Deadline due_{Millis{0}};
};

std::int64_t count_hung_jobs(const ClusterView& cluster) {
    std::set<std::string> jobs;
    for (const NodeView& view : cluster.nodes) {
        for (const GpuHolder& holder : view.holders) {
            if (holder.is_hung) jobs.insert(holder.job.text());
        }
    }
    return std::ssize(jobs);
}

class SubscribedSource final : public Source {
public:
    explicit SubscribedSource(BerthCluster& cluster) : cluster_(cluster) {
        subscribe({.count = 1});
    }

    void update(const Interest& interest, Snapshot& snapshot) override {
        receive();
        if (!subscription_ || !covers(interest)) subscribe(interest);
        if (has_news_) copy_to(snapshot);
        has_news_ = false;

        if (subscription_->silence() < kLongestUpdateSilence) return;
        const auto silence = std::chrono::floor<Seconds>(subscription_->silence());
        fail(Code::unreachable, formatted("out of date: the controller has not answered for {}",
                                          format_duration(silence)));
    }
    int descriptor() const override { return subscription_ ? subscription_->descriptor() : -1; }
    Millis time_to_update() const override { return kOwnRefresh; }

private:
    // The positions of the subscription's pages.
    enum Page : std::uint8_t { rows, all_running, all_waiting, picked_running };
    // Rows are asked for beyond the screen, so that most scrolling needs no new subscription.
    static constexpr std::size_t kMargin = 100;
    static constexpr int kMostRunning = 10'000;

    void receive() {
        try {
            while (subscription_ && subscription_->receive(Millis{0})) has_news_ = true;
        } catch (const Failure&) {
            // Whatever is wrong is told by the next try at subscribing.
            subscription_.reset();
        }
    }

    // A stalled controller would not answer a new subscription either, and keys must still work.
    bool covers(const Interest& interest) const {
        if (subscription_->silence() >= kLongestUpdateSilence) return true;
        const auto first = static_cast<std::size_t>(page_.offset);
        return interest.filter == filter_ && interest.first >= first &&
               interest.first + interest.count <= first + static_cast<std::size_t>(page_.limit);
    }

    void subscribe(const Interest& interest) {
        const std::vector<JobState> running{JobState::running, JobState::stopping};
        JobQuery query{.words = interest.filter.words};
        if (interest.filter.only_own) query.users = {look_up_user(geteuid()).name};
        const PageRequest page{
            .query = query,
            .offset = static_cast<int>(interest.first - std::min(interest.first, kMargin)),
            .limit = static_cast<int>(interest.count + (2 * kMargin))};
        PageRequest picked{.query = query};
        picked.query.states = running;
        // Without a filter every node is shown anyway.
        if (!interest.filter.is_empty()) picked.limit = kMostRunning;

        subscription_.reset();
        subscription_ = cluster_.subscribe({.nodes = true,
                                            .pages = {page,
                                                      {.query = {.states = running}},
                                                      {.query = {.states = {JobState::pending}}},
                                                      picked},
                                            .is_staying = true});
        filter_ = interest.filter;
        page_ = page;
        has_news_ = true;
    }

    void copy_to(Snapshot& snapshot) {
        const Subscription& live = *subscription_;
        snapshot = {.cluster = live.cluster(),
                    .running = live.page(all_running).tasks,
                    .waiting = live.page(all_waiting).tasks,
                    .hung = count_hung_jobs(live.cluster()),
                    .jobs = live.page(rows).jobs,
                    .first = static_cast<std::size_t>(page_.offset),
                    .total = static_cast<std::size_t>(live.page(rows).total),
                    .nodes_of_picked_jobs = nodes_of_jobs(live.page(picked_running).jobs)};
        subscription_->take_changes();
    }

    BerthCluster& cluster_;
    std::unique_ptr<Subscription> subscription_;
    Filter filter_;
    PageRequest page_;
    bool has_news_ = false;
};

}  // namespace

Seconds polling_pause(const Cluster& cluster) {
    return cluster.site_option().empty() ? kOwnRefresh : kForeignRefresh;
}

std::unique_ptr<Source> polling_source(Cluster& cluster) {
    return std::make_unique<PollingSource>(cluster);
}

std::unique_ptr<Source> live_source(Cluster& cluster) {
    auto* own = dynamic_cast<BerthCluster*>(&cluster);
    if (own == nullptr) return polling_source(cluster);
    try {
        return std::make_unique<SubscribedSource>(*own);
    } catch (const Failure& failure) {
        if (failure.error().code == Code::unreachable) throw;
        // The controller is of an older release, or the user has too many subscriptions.
        return polling_source(cluster);
    }
}

}  // namespace berth::cli
