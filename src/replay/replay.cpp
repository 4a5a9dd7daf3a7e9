#include "replay/replay.h"

#include <algorithm>
#include <numeric>

#include "controller/core/controller.h"
#include "controller/core/forecast.h"
#include "replay/memory_ledger.h"

namespace berth::replay {
namespace {

// A forecast takes far longer than a pass, so only about so many jobs get one.
constexpr std::size_t kSampledJobs = 1000;

// Equal pieces, on as few nodes as can hold the job's GPUs, unless the trace says how many nodes.
Resources resources_for(const TraceJob& job, int gpus_per_node, std::size_t nodes_in_all) {
    const int cpus = std::max({job.cpus, job.nodes, 1});
    int nodes = std::max(std::min(job.nodes, static_cast<int>(nodes_in_all)),
                         divide_up(job.gpus, std::max(gpus_per_node, 1)));
    if (nodes == 0 && nodes_in_all > 1)
        return {.chunks = {{.count = cpus}},
                .memory_per_cpu = job.memory / cpus,
                .cpus_are_named = true};

    nodes = std::max(nodes, 1);
    Resources resources{
        .spread = Spread::scatter, .memory_per_host = job.memory / nodes, .cpus_are_named = true};
    for (const int extra : {1, 0}) {
        const int count = extra == 1 ? job.gpus % nodes : nodes - (job.gpus % nodes);
        if (count > 0)
            resources.chunks.push_back({.count = count,
                                        .cpus = divide_up(cpus, nodes),
                                        .gpus = (job.gpus / nodes) + extra});
    }
    return resources;
}

std::optional<GpuShare> share_for(const TraceJob& job, const GpuSharing& sharing) {
    if (job.shards == 0 || job.shards >= sharing.shards) return job.gpu_share;
    return GpuShare{.thousandths =
                        std::max(static_cast<int>(1000LL * job.shards / sharing.shards), 1)};
}

// Jain's index: 1 if all are equal.
double evenness(const std::map<std::string, std::pair<double, int>>& sums) {
    double total = 0;
    double squares = 0;
    for (const auto& [user, sum] : sums) {
        const double mean = sum.first / sum.second;
        total += mean;
        squares += mean * mean;
    }
    return squares > 0 ? total * total / (squares * static_cast<double>(sums.size())) : 1;
}

double seconds_between(Instant one, Instant other) {
    return std::abs(std::chrono::duration<double>(one - other).count());
}

double median_of(std::vector<double> values) {
    std::ranges::sort(values);
    return values.empty() ? 0 : values[values.size() / 2];
}

class Replay {
public:
    Replay(const Trace& trace, Site site, const std::vector<Node>& nodes)
        : trace_(trace), state_(std::move(site), ledger_, 0) {
        operator_.identities = state_.site().everyone_allowed();
        for (const Node& node : nodes) {
            controller::node_joined(state_, {node.name, "spool", node.hardware}, now_);
            gpus_per_node_ = std::max(gpus_per_node_, static_cast<int>(node.hardware.gpus.size()));
            cpus_ += node.hardware.cpus;
            gpus_ += static_cast<double>(node.hardware.gpus.size());
        }
    }

    PolicyResult run() {
        auto next = trace_.jobs.begin();
        while (next != trace_.jobs.end() || !ends_.empty()) {
            const Instant arrival =
                next == trace_.jobs.end() ? Instant::max() : Instant{next->submitted};
            const Instant end = ends_.empty() ? Instant::max() : ends_.begin()->first;
            now_ = std::max(
                now_,
                std::min({arrival, end, controller::next_wake(state_).value_or(Instant::max())}));

            while (!ends_.empty() && ends_.begin()->first <= now_)
                finish(ends_.extract(ends_.begin()).value().second);
            for (; next != trace_.jobs.end() && Instant{next->submitted} <= now_; ++next)
                add(*next);
            settle();
            note_forecasts();
        }
        return summary();
    }

private:
    struct Run {
        const TraceJob* job = nullptr;
        Instant started;
        double gpus = 0;                              // a share counts as its fraction
        std::optional<controller::QueuePlace> place;  // just after its submission, if it is sampled
    };

    void add(const TraceJob& job) {
        const Site& site = state_.site();
        controller::Caller caller = operator_;
        const uid_t uid = uids_.try_emplace(job.user, 1000 + uids_.size()).first->second;
        caller.user = {.uid = uid, .gid = 0, .name = job.user};
        SubmitRequest request{
            .spec = {.name = job.name,
                     .queue = site.find_queue(job.queue) == nullptr ? "" : job.queue,
                     .account = site.find_account(job.account) == nullptr ? "" : job.account,
                     .resources = resources_for(job, gpus_per_node_, state_.nodes().size()),
                     .time_limit = job.limit,
                     .qos = site.find_qos(job.qos) == nullptr ? "" : job.qos}};
        // Admission takes a share of only one GPU.
        if (job.gpus <= 1) request.spec.resources.gpu_share = share_for(job, site.gpu_sharing);
        try {
            const JobId id = controller::submit(state_, caller, request, now_).id;
            runs_[id] = {.job = &job};
            if (static_cast<std::size_t>(id) % (1 + (trace_.jobs.size() / kSampledJobs)) == 0)
                sampled_.insert(id);
            if (!state_.entry(id).submission->awaited.empty())
                controller::approve(state_, operator_, {Verb::approve, {.jobs = {{id}}}});
        } catch (const Failure& failure) {
            if (result_.first_refusal.empty()) result_.first_refusal = failure.what();
        }
    }

    // What `berth why` would say of the sampled jobs that have just arrived, and must wait.
    void note_forecasts() {
        std::erase_if(sampled_,
                      [&](JobId id) { return state_.job(id).state != JobState::pending; });
        if (sampled_.empty()) return;
        for (auto& place : controller::find_places(state_.schedule(), now_, sampled_))
            runs_.at(place.job).place = std::move(place);
        sampled_.clear();
    }

    void judge_forecasts() {
        std::vector<double> worst_case;
        std::vector<double> likely;
        for (const Run& run : finished_) {
            if (!run.place || !run.place->forecast || !run.place->likely_start) continue;
            worst_case.push_back(seconds_between(run.place->forecast->start, run.started));
            likely.push_back(seconds_between(*run.place->likely_start, run.started));
        }
        result_.forecasts = std::ssize(likely);
        result_.worst_case_error = median_of(worst_case);
        result_.likely_error = median_of(likely);
    }

    void report(const std::string& node, AttemptId attempt, std::optional<Cause> cause) {
        Report news{.attempt = attempt, .ready = true, .sent = now_};
        if (cause) news.outcome = {.cause = *cause, .at = now_, .is_undisturbed = true};
        controller::node_reported(state_, node, news, now_);
    }

    void finish(JobId id) {
        const Job& job = state_.job(id);
        const Run& run = runs_.at(id);
        finished_.push_back(run);
        last_end_ = now_;
        report(std::string(job.attempt.allocation[0].node), attempt_of(job), Cause::exited);
    }

    // Plays the nodes' part, until there is nothing more to do at this moment.
    void settle() {
        do {
            controller::dispatch(state_, now_);
            const controller::Effects effects = state_.take_effects();
            for (const auto& [node, order] : effects.orders) obey(node, order);
        } while (controller::has_work(state_) || !state_.effects().orders.empty());
    }

    void obey(const std::string& node, const Order& order) {
        if (const auto* launch = std::get_if<Launch>(&order)) {
            const Job& job = launch->view.job;
            if (launch->part > 0) {
                report(node, attempt_of(job), std::nullopt);
                return;
            }
            Run& run = runs_.at(job.id);
            run.started = now_;
            const Allocation& allocation = state_.job(job.id).attempt.allocation;
            run.gpus = static_cast<double>(gpu_thousandths_in(allocation)) / 1000;
            ends_.emplace(now_ + run.job->run, job.id);
        } else if (const auto* stop = std::get_if<Stop>(&order)) {
            const Run& run = runs_.at(stop->attempt.job);
            ends_.erase({run.started + run.job->run, stop->attempt.job});
            report(node, stop->attempt, Cause::cancelled);
        } else if (const auto* adjust = std::get_if<Adjust>(&order)) {
            preempted_.insert(adjust->attempt);
        }
    }

    PolicyResult summary() {
        constexpr double kShortestRun = 10;
        const bool by_gpus = gpus_ > 0 && std::ranges::any_of(trace_.jobs, [](const TraceJob& job) {
                                 return job.gpus > 0;
                             });
        std::vector<double> waits;
        std::map<std::string, std::pair<double, int>> speeds;  // by user
        double slowdowns = 0;
        double used = 0;
        for (const auto& [job, started, gpus, place] : finished_) {
            const auto ran = static_cast<double>(job->run.count());
            const double wait =
                waits.emplace_back(in_hours(started - Instant{job->submitted}) * 3600);
            const double slowdown = std::max((wait + ran) / std::max(ran, kShortestRun), 1.0);
            slowdowns += slowdown;
            speeds[job->user].first += 1 / slowdown;
            ++speeds[job->user].second;
            used += ran * (by_gpus ? gpus : job->cpus);
        }

        result_.jobs = std::ssize(waits);
        result_.refused = std::ssize(trace_.jobs) - result_.jobs;
        result_.preemptions = std::ssize(preempted_);
        if (waits.empty()) return result_;

        std::ranges::sort(waits);
        const auto count = static_cast<double>(waits.size());
        const double span = in_hours(last_end_ - Instant{trace_.jobs.front().submitted}) * 3600;
        result_.mean_bounded_slowdown = slowdowns / count;
        result_.mean_wait = std::accumulate(waits.begin(), waits.end(), 0.0) / count;
        result_.median_wait = waits[waits.size() / 2];
        result_.wait_of_95_percent = waits[waits.size() * 95 / 100];
        result_.longest_wait = waits.back();
        result_.utilisation = span > 0 ? used / (span * (by_gpus ? gpus_ : cpus_)) : 0;
        result_.fairness = evenness(speeds);
        judge_forecasts();
        return result_;
    }

    const Trace& trace_;
    MemoryLedger ledger_;
    controller::State state_;
    controller::Caller operator_;
    Instant now_;
    Instant last_end_;
    int gpus_per_node_ = 0;
    double cpus_ = 0;
    double gpus_ = 0;
    std::map<std::string, uid_t> uids_;
    std::unordered_map<JobId, Run> runs_;
    std::set<std::pair<Instant, JobId>> ends_;
    std::set<AttemptId> preempted_;
    std::set<JobId> sampled_;  // since the last forecast
    std::vector<Run> finished_;
    PolicyResult result_;
};

}  // namespace

PolicyResult replay(const Trace& trace, Site site, const std::vector<Node>& nodes) {
    site.nodes.clear();
    for (const Node& node : nodes)
        site.nodes.push_back({.name = node.name, .features = node.features, .role = node.role});
    site.site_environment = {};
    return Replay(trace, std::move(site), nodes).run();
}

}  // namespace berth::replay
