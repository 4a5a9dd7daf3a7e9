// Reads one job, the nodes and the site.
#include <algorithm>
#include <unordered_map>

#include "base/format.h"
#include "controller/core/adoption.h"
#include "controller/core/attempts.h"
#include "controller/core/controller.h"

namespace berth::controller {
namespace {

NodeView view_of_empty(const State& state, const Node& node) {
    NodeView view{.node = node,
                  .fenced_cpus = node.hardware.fenced_cpus(),
                  .failed_launches = state.failed_launches_on(node.name),
                  .shards = state.site().gpu_sharing.shards};
    view.node.hardware.layout.clear();
    for (Gpu& gpu : view.node.hardware.gpus) gpu.near_threads = gpu.links = {};
    for (const Queue& queue : state.site().queues) {
        if (queue.has(node)) view.queues.push_back(queue.name);
    }
    return view;
}

void add_running_job(const State& state, const Job& job, std::size_t part, NodeView& node) {
    const NodeAllocation& node_allocation = job.attempt.allocation[part];
    const auto& uses = job.attempt.parts[part].activity.gpus;
    node.used_cpus += node_allocation.cpus;
    node.used_memory += node_allocation.memory;
    for (const auto& [name, amount] : node_allocation.counts) node.used_counts[name] += amount;

    const std::optional<GpuShare>& share = node_allocation.gpu_share;
    for (std::size_t i = 0; i < node_allocation.gpus.size(); ++i) {
        const GpuUse use = i < uses.size() && node.node.online ? uses[i] : GpuUse{};
        node.holders.push_back({.uuid = node_allocation.gpus[i].uuid,
                                .job = job.ref(),
                                .user = state.owner_of(job).name,
                                .sample = use.latest,
                                .is_idle = use.is_idle,
                                .share = share ? memory_taken(*share, node_allocation.gpus[i]) : 0,
                                .is_hung = job.attempt.hung_since.has_value()});
    }
}

std::vector<LicenseUse> license_uses(const State& state) {
    if (state.site().licenses.empty()) return {};
    Counts used;
    for (const JobId id : state.on_nodes()) {
        const Attempt& attempt = state.job(id).attempt;
        if (attempt.parts.front().stage == Stage::ended) continue;
        for (const auto& [name, amount] : attempt.allocation.front().licenses) used[name] += amount;
    }

    std::vector<LicenseUse> uses;
    uses.reserve(state.site().licenses.size());
    for (const auto& [name, total] : state.site().licenses)
        uses.push_back({.name = name, .total = total, .used = used[name]});
    return uses;
}

}  // namespace

bool is_unfinished(const State& state, const JobRef& ref) {
    if (ref.tasks.empty()) return state.entries().contains(ref.id) || state.jobs().contains(ref.id);
    return !state.jobs_named(ref).empty();
}

JobView one_job(State& state, const JobRef& ref) {
    auto views = first_jobs(state, ref);
    if (views.empty()) fail(no_such_job(ref));
    if (views.size() > 1 || views[0].job.size() > 1)
        fail(error_about(
            ref, Code::usage, "is an array",
            formatted("name one of its tasks, like {}_{}", ref.id, views[0].job.tasks.first())));
    return std::move(views[0]);
}

Payload payload_for(State& state, const Caller& caller, const JobRef& ref) {
    const std::vector<JobView> views = first_jobs(state, ref);
    if (views.empty()) fail(no_such_job(ref));
    const Submission& submission = *views[0].submission;
    const bool is_root = caller.user.uid == 0 && is_operator(state, caller);
    if (submission.owner.uid != caller.user.uid && !is_root) {
        fail(error_about(ref, Code::denied, "belongs to " + submission.owner.name,
                         "only they and root may read its script"));
    }
    if (const auto lack = lack_of_payload(submission, ref)) fail(*lack);

    Payload payload = state.ledger().payload(submission.id);
    if (submission.owner.uid != caller.user.uid) {
        payload.script = without_webhook_urls(payload.script);
        payload.notify.clear();
    }
    return payload;
}

SiteView describe_site(const State& state) {
    SiteView view{state.site(), state.nodes()};
    view.site.rules.hooks = {};
    view.site.networks.clear();
    view.site.operator_hosts.clear();
    return view;
}

ClusterView describe_without_nodes(const State& state, Instant now) {
    const Site& site = state.site();
    ClusterView cluster{.name = site.name,
                        .lsf = site.lsf,
                        .clock = now,
                        .queues = site.queues,
                        .default_queue = site.default_queue,
                        .accounts = site.accounts,
                        .kill_grace = site.kill_grace,
                        .qos = site.qos,
                        .reservations = state.reservations(),
                        .scheduling = site.scheduling,
                        .counts = state.counts_of_events(),
                        .notice = state.notice(),
                        .licenses = license_uses(state),
                        .sized_counts = site.sized_counts,
                        .controllers = state.controllers(),
                        .epoch = state.epoch(),
                        .backup_schedule = site.backups,
                        .backups = state.backup_status()};
    for (Queue& queue : cluster.queues) queue.nodes.clear();
    return cluster;
}

std::vector<NodeView> describe_nodes(const State& state, const std::set<std::string>* only,
                                     Instant now) {
    std::vector<NodeView> views;
    std::unordered_map<std::string_view, std::size_t> positions;
    for (const Node& node : state.nodes()) {
        if (only != nullptr && !only->contains(node.name)) continue;
        positions[node.name] = views.size();
        views.push_back(view_of_empty(state, node));
    }

    for (const NodeReservation& reservation : state.reservations()) {
        if (!reservation.is_in_force(now)) continue;
        NodeReservation brief = reservation;
        brief.nodes.clear();
        for (const std::string& name : reservation.nodes) {
            const auto position = positions.find(name);
            if (position == positions.end()) continue;
            std::optional<NodeReservation>& own = views[position->second].reservation;
            if (!own || brief.is_for_maintenance()) own = brief;
        }
    }

    for (const JobId id : state.on_nodes()) {
        const Job& job = state.job(id);
        for (std::size_t part = 0; part < job.attempt.parts.size(); ++part) {
            const auto position = positions.find(job.attempt.allocation[part].node);
            if (position != positions.end() && job.attempt.parts[part].stage != Stage::ended)
                add_running_job(state, job, part, views[position->second]);
        }
    }
    return views;
}

ClusterView describe_cluster(const State& state, Instant now) {
    ClusterView cluster = describe_without_nodes(state, now);
    cluster.nodes = describe_nodes(state, nullptr, now);
    return cluster;
}

}  // namespace berth::controller
