// Reads the queue, the history and the nodes.
#include <algorithm>
#include <limits>

#include "base/format.h"
#include "controller/attempts.h"
#include "controller/controller.h"

namespace berth {
namespace {

using Found = std::map<JobId, JobView>;

// The unfinished jobs that `id` may mean: a submission's, or one task by its own id.
std::set<JobId> candidates(const State& state, JobId id) {
    if (const auto entry = state.entries.find(id); entry != state.entries.end())
        return entry->second.unfinished;
    return state.jobs.contains(id) ? std::set{id} : std::set<JobId>{};
}

// Memory knows more of an unfinished job than the ledger does: why it waits, and its logs.
JobView current(const State& state, JobView stored) {
    return stored.job.finished() ? with_own_submission(std::move(stored))
                                 : state.view(state.jobs.at(stored.job.id));
}

// Each job named, cut down to the tasks named.
void add_named(State& state, const std::vector<JobRef>& refs, Found& found) {
    std::map<JobId, IndexSet> unnamed_tasks;
    for (const JobRef& ref : refs) {
        for (JobView& view : state.ledger.family(ref.id)) {
            if (!view.job.matches(ref)) continue;
            IndexSet& unnamed =
                unnamed_tasks.try_emplace(view.job.id, view.job.tasks).first->second;
            unnamed = ref.tasks.empty() ? IndexSet{} : unnamed.without(ref.tasks);
            const JobId id = view.job.id;
            found.try_emplace(id, current(state, std::move(view)));
        }
    }
    for (const auto& [id, unnamed] : unnamed_tasks) {
        IndexSet& tasks = found.at(id).job.tasks;
        if (!unnamed.empty()) tasks = tasks.without(unnamed);
    }
}

void add_all(State& state, const JobFilter& filter, Found& found) {
    for (const auto& [id, job] : state.jobs) found.emplace_hint(found.end(), id, state.view(job));
    const auto add = [&](const std::vector<JobView>& views) {
        for (const JobView& view : views) found.try_emplace(view.job.id, current(state, view));
    };
    if (filter.finished_since) add(state.ledger.finished_since(*filter.finished_since));
    if (!filter.whole_arrays) return;
    std::set<JobId> arrays;
    for (const auto& [id, view] : found) {
        if (!view.job.tasks.empty()) arrays.insert(view.job.submission);
    }
    for (const JobId id : arrays) add(state.ledger.family(id));
}

void add_tenant(const State& state, const Job& job, std::size_t part, NodeView& node) {
    const Share& share = job.allocation[part];
    const auto& uses = job.parts[part].activity.gpus;
    node.used_cpus += share.cpus;
    node.used_memory += share.memory;
    for (std::size_t i = 0; i < share.gpus.size(); ++i) {
        const GpuUse use = i < uses.size() && node.node.online ? uses[i] : GpuUse{};
        node.holders.push_back({share.gpus[i].uuid, job.ref(),
                                state.entries.at(job.submission).submission->owner.name, use.latest,
                                use.is_idle});
    }
}

bool accepts(const auto& list, const auto& value) {
    return list.empty() || std::ranges::find(list, value) != list.end();
}

bool passes_as(const User& owner, const std::string& name, const JobFilter& filter) {
    const auto starts_name = [&](std::string_view wanted) {
        return filter.name_prefixes && wanted.ends_with('*') &&
               name.starts_with(wanted.substr(0, wanted.size() - 1));
    };
    return (accepts(filter.users, owner.name) ||
            accepts(filter.users, std::to_string(owner.uid))) &&
           (accepts(filter.names, name) || std::ranges::any_of(filter.names, starts_name));
}

}  // namespace

bool passes(const JobView& view, const JobFilter& filter) {
    const JobSpec& spec = view.spec();
    return passes_as(view.submission->owner, spec.name, filter) &&
           (accepts(filter.queues, spec.queue) ||
            std::ranges::any_of(
                view.submission->alternatives,
                [&](const Alternative& other) { return accepts(filter.queues, other.queue); })) &&
           accepts(filter.accounts, spec.account) && accepts(filter.states, view.job.state);
}

bool reads_history(const JobFilter& filter) {
    return !filter.jobs.empty() || filter.finished_since || filter.whole_arrays;
}

// Most of a long queue can be passed over by its outline.
JobId each_queued_job(const State& state, const JobFilter& filter, JobId after, int most,
                      const std::function<void(JobView)>& visit,
                      const std::function<void(BriefJob)>& visit_brief) {
    std::vector<const Job*> jobs;
    for (auto next = state.entries.upper_bound(after); next != state.entries.end(); ++next) {
        if (most-- == 0) return std::prev(next)->first;
        const Entry& entry = next->second;
        const BriefJob& outline = entry.submission.outline().brief;
        // A job that has started may have a name and a queue of its own.
        const bool is_as_outlined = entry.is_plain() && entry.tally.running == 0;
        if (is_as_outlined && (!passes_as(outline.owner, outline.name, filter) ||
                               !accepts(filter.queues, outline.queue)))
            continue;
        if (is_as_outlined && filter.brief && visit_brief && filter.accounts.empty() &&
            filter.states.empty()) {
            BriefJob brief = outline;
            brief.wait = state.wait_of(state.jobs.at(outline.id), entry);
            visit_brief(std::move(brief));
            continue;
        }
        jobs.clear();
        for (const JobId job : entry.unfinished) jobs.push_back(&state.jobs.at(job));
        std::ranges::sort(
            jobs, {}, [](const Job* job) { return job->tasks.empty() ? 0 : job->tasks.first(); });
        for (const Job* job : jobs) {
            if (!accepts(filter.states, job->state)) continue;
            if (JobView view = state.view(*job); passes(view, filter)) visit(std::move(view));
        }
    }
    return 0;
}

void each_job(State& state, const JobFilter& filter, const std::function<void(JobView)>& visit) {
    if (!reads_history(filter))
        return void(each_queued_job(state, filter, 0, std::numeric_limits<int>::max(), visit, {}));
    Found found;
    filter.jobs.empty() ? add_all(state, filter, found) : add_named(state, filter.jobs, found);
    std::vector<JobView*> views;
    for (auto& [id, view] : found) {
        if (passes(view, filter)) views.push_back(&view);
    }
    std::ranges::sort(views, {}, [](const JobView* view) {
        return std::pair(view->job.submission,
                         view->job.tasks.empty() ? 0 : view->job.tasks.first());
    });
    for (JobView* view : views) visit(std::move(*view));
}

std::vector<JobView> list_jobs(State& state, const JobFilter& filter) {
    std::vector<JobView> views;
    each_job(state, filter, [&](JobView view) { views.push_back(std::move(view)); });
    return views;
}

std::vector<JobView> unfinished_jobs(const State& state, const JobRef& ref) {
    std::vector<JobView> views;
    for (const JobId id : candidates(state, ref.id)) {
        if (const Job& job = state.jobs.at(id); job.matches(ref)) views.push_back(state.view(job));
    }
    return views;
}

bool is_unfinished(const State& state, const JobRef& ref) {
    return std::ranges::any_of(candidates(state, ref.id),
                               [&](JobId id) { return state.jobs.at(id).matches(ref); });
}

JobView one_job(State& state, const JobRef& ref) {
    auto views = list_jobs(state, {.jobs = {ref}});
    if (views.empty()) fail(no_such_job(ref));
    if (views.size() > 1 || views[0].job.size() > 1)
        fail(error_about(
            ref, Code::usage, "is an array",
            formatted("name one of its tasks, like {}_{}", ref.id, views[0].job.tasks.first())));
    return std::move(views[0]);
}

SiteView describe_site(const State& state) {
    SiteView view{state.site, state.nodes};
    view.site.rules.hooks = {};
    view.site.networks.clear();
    view.site.operator_hosts.clear();
    return view;
}

ClusterView describe_cluster(const State& state, Instant now) {
    const Site& site = state.site;
    ClusterView cluster{.name = site.name,
                        .lsf = site.lsf,
                        .clock = now,
                        .queues = site.queues,
                        .default_queue = site.default_queue,
                        .accounts = site.accounts,
                        .kill_grace = site.kill_grace,
                        .qos = site.qos,
                        .reservations = state.commitments.reservations,
                        .scheduling = site.scheduling};
    for (Queue& queue : cluster.queues) queue.nodes.clear();
    std::map<std::string_view, std::size_t> positions;
    for (const Node& node : state.nodes) {
        positions[node.name] = cluster.nodes.size();
        NodeView& view = cluster.nodes.emplace_back(
            NodeView{.node = node, .fenced_cpus = node.hardware.fenced_cpus()});
        view.node.hardware.layout.clear();
        for (Gpu& gpu : view.node.hardware.gpus) gpu.near_threads = gpu.links = {};
        for (const Queue& queue : state.site.queues) {
            if (queue.has(node)) view.queues.push_back(queue.name);
        }
    }
    for (const JobId id : state.on_nodes) {
        const Job& job = state.jobs.at(id);
        for (std::size_t part = 0; part < job.parts.size(); ++part) {
            const auto position = positions.find(job.allocation[part].node);
            if (job.parts[part].stage != Stage::ended && position != positions.end())
                add_tenant(state, job, part, cluster.nodes.at(position->second));
        }
    }
    return cluster;
}

}  // namespace berth
