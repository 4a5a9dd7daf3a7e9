// What must be true of the State between any two events. Each index is worked out again from the
// jobs, the slow and obvious way, and compared with the one that is kept.
#include <algorithm>

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/state.h"

namespace berth::controller {
namespace {

template <class Subject>
void require(bool holds, const Subject& subject, std::string_view claim) {
    if (!holds) throw BrokenInvariant(formatted("invariant broken at {}: {}", subject, claim));
}

// After a restore, a job of the backup's may have ended and left its GPUs to one that has been
// adopted since. Only their node can say so, and it gets no jobs until it has.
bool may_be_out_of_date(const State& state, const std::string& node) {
    return !state.restorations().empty() &&
           (state.spool_of(node) == nullptr || !state.strays_on(node).empty());
}

}  // namespace

void State::check_invariants() const {
    const std::vector<JobId> ids = jobs_.ids();
    require(ids.size() == jobs_.size(), "the jobs", "the table counts its jobs");
    Job spare;
    for (const JobId id : ids) {
        const Job& job = jobs_.peek(id, spare);
        require(id == job.id, id, "a job is kept under its own id");
        check_job(job);
    }
    for (const auto& [id, entry] : entries_) {
        require(id == entry.id(), id, "an entry is kept under its own id");
        check_entry(entry);
    }
    check_counts();
    check_indexes();
    check_nodes();
    schedule_.check_invariants();
}

void State::check_job(const Job& job) const {
    const JobId id = job.id;
    const Attempt& attempt = job.attempt;
    require(id <= last_id_, id, "no id is above the last that was given out");
    require(!job.finished() && !job.outcome, id, "only unfinished jobs are in memory");
    require(entries_.contains(job.submission) && entry(job.submission).unfinished.contains(id), id,
            "a job is listed by its entry");
    require(job.held || job.operator_hold.empty(), id, "an operator's hold is a hold");

    const bool goes_on = job.state == JobState::running && !attempt.ending;
    require(on_nodes_.contains(id) == job.on_node(), id, "on_nodes_ lists the jobs on nodes");
    require(giving_way_.contains(id) == (goes_on && attempt.give_way_at), id,
            "giving_way_ lists the jobs that are being preempted");
    require(idle_jobs_.contains(id) == (goes_on && attempt.idle_deadline), id,
            "idle_jobs_ lists the jobs that have been warned");

    if (!job.on_node()) {
        require(attempt.allocation.empty() && attempt.parts.empty() && !attempt.started &&
                    !attempt.ending && !attempt.own_submission,
                id, "a pending job keeps nothing of an earlier attempt");
        return;
    }
    require(job.size() == 1, id, "each running task is a job of its own");
    require(attempt.number > 0 && attempt.started, id, "a job on nodes has been started");
    require(attempt.parts.size() == attempt.allocation.size(), id, "each node has a part");
    require(!held_allocation(job).empty(), id, "an attempt is concluded when its last part ends");

    const auto is_being_stopped = [](const Part& part) { return part.stage >= Stage::stopping; };
    if (goes_on) {
        require(std::ranges::none_of(attempt.parts, is_being_stopped), id,
                "no part stops while the attempt goes on");
    } else {
        require(std::ranges::all_of(attempt.parts, is_being_stopped), id,
                "every part of an ending attempt has been told to stop");
    }
}

void State::check_entry(const Entry& entry) const {
    const PackedSubmission::RepackGuard repack(entry.submission);
    const JobId id = entry.id();
    const JobSpec& spec = entry.spec();
    require(!entry.unfinished.empty(), id, "an entry closes with its last job");

    Tally unfinished;
    std::set<JobId> startable;
    int paused_tasks = 0;
    IndexSet unclaimed = spec.array;
    for (const JobId member : entry.unfinished) {
        require(jobs_.contains(member) && job(member).submission == id, id,
                "an entry lists only its own unfinished jobs");
        const Job& task = job(member);
        unfinished.count(task, task.size());
        const bool is_pending = task.state == JobState::pending;
        if (is_pending && !task.held && !task.is_paused() && entry.free_tasks(task))
            startable.insert(member);
        if (task.is_paused() && !task.held) paused_tasks += task.size();
        require(
            entry.going_first.contains(member) == (task.goes_first && startable.contains(member)),
            member, "`going_first` lists the startable jobs that go first");
        require(entry.with_own_request.contains(member) == (is_pending && task.own_request), member,
                "`with_own_request` lists the pending jobs that have one");
        require(!is_pending || !entry.latest_start ||
                    latest_starts_.contains({*entry.latest_start, id}),
                member, "a pending job with a deadline will be looked at");
        require(hopeless_.contains(member) ==
                    (is_pending && spec.cancel_if_hopeless && entry.hopeless_tasks(task)),
                member, "hopeless_ lists the jobs that are to be cancelled");
        require(std::ranges::binary_search(jobs_named(task.ref()), member), member,
                "a job is found by its tasks");
        require(task.tasks.without(unclaimed).empty(), id, "each task belongs to one job");
        unclaimed = unclaimed.without(task.tasks);
    }
    const Tally& tally = entry.tally;
    require(std::ranges::equal(entry.startable, startable), id,
            "`startable` lists the jobs that may start");
    require(entry.paused_tasks == paused_tasks, id, "the paused tasks are counted");
    require(tally.total == std::max(spec.array.size(), 1), id, "no task is lost or doubled");
    require(tally.total - tally.ended == unfinished.total && tally.running == unfinished.running &&
                tally.held == unfinished.held && tally.ended == tally.succeeded + tally.failed,
            id, "the tally counts the entry's jobs");

    require(entry.by_task.size() == (spec.array.empty() ? 0 : entry.unfinished.size()), id,
            "only unfinished jobs are filed by their tasks");
    check_dependency(entry);

    const bool waits_for_clock = entry.opens_at && start_times_.contains({*entry.opens_at, id});
    require(entry.too_early == waits_for_clock, id, "an entry that is too early will be woken");
    const bool is_ready = entry.dependency == Truth::yes && !entry.too_early &&
                          entry.submission->awaited.empty() && !startable.empty();
    require(entry.is_ready == is_ready, id, "`is_ready` is up to date");

    const auto same_name = namesakes_.find({entry.submission->owner.uid, spec.name});
    require(same_name != namesakes_.end() && same_name->second.entries.contains(id), id,
            "an entry is listed under its name");
}

void State::check_dependency(const Entry& entry) const {
    const JobId id = entry.id();
    const Dependency& dependency = entry.spec().dependency;
    require(dependency.empty() == !entry.progress, id, "a dependency is followed");

    std::size_t position = 0;
    bool waits_for_later = false;
    const Truth truth = evaluate(dependency, [&](const Condition& condition) {
        require(position < entry.progress->leaves().size(), id, "each condition has its progress");
        const DependencyProgress::Leaf& leaf = entry.progress->leaves()[position++];
        const auto count = counts_.find(TargetCount::key_of(condition));
        require(leaf.count == (count == counts_.end() ? nullptr : &count->second), id,
                "a condition has the count of its target");
        require(leaf.verdict == judge(entry, leaf), id, "each verdict is up to date");
        waits_for_later = waits_for_later || condition.job.id > id;
        return condition.pairwise ? Truth::yes : leaf.verdict;
    });
    require(entry.dependency == truth, id, "the dependency follows from its verdicts");
    require(waiting_for_later_.contains(id) == waits_for_later, id,
            "waiting_for_later_ lists the entries that wait for later ones");
}

// The finished tasks are only in the ledger, so only the unfinished ones are counted again.
void State::check_counts() const {
    std::size_t filed = 0;
    for (const auto& [target, counts] : counts_by_target_) filed += counts.size();
    require(filed == counts_.size(), "the counts", "each count is filed under its target");

    for (const auto& [key, count] : counts_) {
        const JobRef& target = count.target();
        Tally unfinished;
        for (const JobId id : jobs_named(target)) {
            const Job& task = job(id);
            unfinished.count(task, target.tasks.empty()
                                       ? task.size()
                                       : task.tasks.shared_with(target.tasks).size());
        }
        const Tally& tally = count.tally();
        require(count.has_waiters(), target.id, "a count goes with its last waiter");
        require(tally.total - tally.ended == unfinished.total &&
                    tally.running == unfinished.running && tally.held == unfinished.held,
                target.id, "a count follows its target's jobs");
    }
}

// check_job() and check_entry() have found everything in the indexes. This finds nothing else
// there.
void State::check_indexes() const {
    for (const auto* index : {&on_nodes_, &giving_way_, &idle_jobs_}) {
        for (const JobId id : *index) require(jobs_.contains(id), id, "indexed jobs exist");
    }
    for (const auto& [id, history] : histories_)
        require(on_nodes_.contains(id), id, "only jobs on nodes have a history in memory");
    for (const JobId id : hopeless_) require(jobs_.contains(id), id, "hopeless jobs exist");
    for (const JobId id : with_changed_parts_)
        require(on_nodes_.contains(id), id, "only jobs on nodes wait to be stored");
    for (const JobId id : jobs_.ids()) {
        const std::optional<Instant>& until = job(id).pause_until;
        require(!until || pauses_.contains({*until, id}), id, "a pause will end");
    }
    for (const auto& [at, id] : pauses_)
        require(jobs_.contains(id) && job(id).pause_until == at, id, "pauses are current");
    for (const auto& [at, id] : start_times_)
        require(entries_.contains(id) && entry(id).opens_at == at, id, "start times are current");

    std::size_t named = 0;
    for (const auto& [key, same_name] : namesakes_) {
        named += same_name.entries.size();
        int running = 0;
        for (const JobId id : same_name.entries) running += entry(id).tally.running;
        require(same_name.running == running, key.second, "the running namesakes are counted");
    }
    require(named == entries_.size(), "the names", "each entry has one name");

    std::map<uid_t, std::size_t> weights;
    for (const auto& [id, entry] : entries_)
        weights[entry.submission.outline().brief.owner.uid] += entry.submission.weight();
    for (const JobId id : jobs_.ids()) weights[owner_of(job(id)).uid] += weight_of(job(id));
    for (const auto& [user, weight] : weights_)
        require(weights[user] == weight, user,
                "a user's weight is the sum of their entries' and jobs'");
}

void State::check_nodes() const {
    for (const Node& node : nodes_) {
        require(find_node(node.name) == &node, node.name, "a node is found by its name");
        require(node.online == spools_.contains(node.name), node.name, "online nodes have a spool");
        require(node.reboot.has_value() == nodes_to_reboot_.contains(node.name), node.name,
                "nodes_to_reboot_ lists the nodes with a planned reboot");
        const auto strays = strays_.find(node.name);
        require(node.has_strays == (strays != strays_.end() && !strays->second.empty()), node.name,
                "`has_strays` is up to date");
    }
    check_held_gpus();
}

// Licences and the nodes' counts are not added up, since a new site may have fewer than are in use.
void State::check_held_gpus() const {
    struct Holders {
        bool do_share = false;
        Mib taken = 0;
    };
    std::map<std::pair<std::string, std::string>, Holders> held;  // by node and UUID
    for (const JobId id : on_nodes_) {
        for (const NodeAllocation& part : held_allocation(job(id))) {
            if (may_be_out_of_date(*this, part.node)) continue;
            const std::optional<GpuShare> share = part.gpu_share;
            require(part.shares_gpus || !share, id, "a job with a share shares its GPUs");
            for (const Gpu& gpu : part.gpus) {
                const auto [found, is_new] =
                    held.try_emplace({part.node, gpu.uuid}, Holders{.do_share = part.shares_gpus});
                Holders& holders = found->second;
                require(is_new || (holders.do_share && part.shares_gpus), id,
                        "no GPU has two holders, unless both share");
                if (!share) continue;
                holders.taken += memory_taken(*share, gpu);
                require(holders.taken <= gpu.memory, id, "the shares of a GPU fit in its memory");
            }
        }
    }
}

// Only what the schedule has caught up with can be compared.
void Schedule::check_invariants() const {
    if (is_stale_) return;
    for (const JobId id : state_.on_nodes()) {
        if (touched_jobs_.contains(id)) continue;
        require(counted_jobs_.contains(id), id, "a job on nodes counts against its limits");
        for (const NodeAllocation& part : held_allocation(state_.job(id))) {
            const scheduler::Lane* lane = calendar_.find(part.node);
            require(lane == nullptr ||
                        std::ranges::count(lane->holds(), id, &scheduler::Hold::owner) == 1,
                    id, "the calendar has what a job holds");
            require(part.licenses.empty() || std::ranges::count(calendar_.licenses().holds(), id,
                                                                &scheduler::Hold::owner) == 1,
                    id, "the calendar has a job's licences");
        }
    }
    const auto check_holds = [&](const std::vector<scheduler::Hold>& holds) {
        for (const scheduler::Hold& hold : holds)
            require(counted_jobs_.contains(hold.owner), hold.owner, "a pass leaves no hold behind");
    };
    for (const scheduler::Lane& lane : calendar_.lanes()) check_holds(lane.holds());
    check_holds(calendar_.licenses().holds());
    for (const auto& [id, counted] : counted_jobs_) {
        require(touched_jobs_.contains(id) || state_.on_nodes().contains(id), id,
                "only jobs on nodes count against limits");
    }
    for (const Candidate& candidate : backlog_.candidates()) {
        const JobId id = candidate.job;
        if (id < 0) {
            require(!touched_entries_.empty() ||
                        candidate.tasks == state_.tasks_to_start(state_.job(-id)),
                    -id, "the backlog offers the changed tasks that are ready");
            continue;
        }
        if (touched_entries_.contains(id)) continue;
        require(state_.entries().contains(id), id, "the backlog has only open entries");
        const PackedSubmission::RepackGuard repack(state_.entry(id).submission);
        require(candidate.tasks == state_.tasks_to_start(state_.entry(id)), id,
                "the backlog offers the tasks that are ready");
    }
}

}  // namespace berth::controller
