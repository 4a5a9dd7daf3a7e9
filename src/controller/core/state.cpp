#include "controller/core/state.h"

#include <algorithm>

#include "controller/core/dependencies.h"
#include "controller/core/mail.h"

namespace berth::controller {

void Tally::count(const Job& job, int tasks) {
    total += tasks;
    if (job.state != JobState::pending || job.restarts > 0) started += tasks;
    if (job.state == JobState::pending && job.held) held += tasks;
    if (job.on_node()) running += tasks;
    if (!job.finished()) return;
    ended += tasks;
    (job.state == JobState::completed ? succeeded : failed) += tasks;
}

std::optional<IndexSet> Entry::free_tasks(const Job& job) const {
    IndexSet tasks = job.tasks;
    for (const Progress& towards : progress) {
        if (towards.unpaired.empty() || towards.verdict == Truth::yes) continue;
        tasks = tasks.without(towards.unpaired);
        if (tasks.empty()) return std::nullopt;
    }
    return tasks;
}

State::State(Site declared, Ledger& durable, uid_t runs_as, std::size_t packs_past)
    : site(std::move(declared)),
      ledger(durable),
      owner(runs_as),
      short_queue(packs_past),
      nodes(durable.nodes()),
      last_id(durable.last_id()),
      commitments(durable.commitments()),
      schedule(site, durable) {
    settle_nodes();
    for (const auto& [job, option] : commitments.firm_bookings)
        schedule.bookings.push_back({.job = job, .option = option, .is_firm = true});

    std::vector<JobId> entangled;
    ledger.each_unfinished([&](const JobView& view) {
        const JobId id = view.job.submission;
        const auto [place, is_new] = entries.try_emplace(id);
        Entry& entry = place->second;
        if (is_new) keep(entry, view.submission);
        if (is_new) join_namesakes(*view.submission);
        index(view.job);
        if (!view.spec().array.empty() || !view.spec().dependency.empty()) {
            if (is_new) entangled.push_back(id);
            return;
        }
        start_waiting(*this, entry);
        pack(entry);
    });
    for (const JobId id : entangled) {
        if (!entries.at(id).spec().array.empty()) count_from_ledger(entries.at(id));
    }
    // Only now, since a job may wait for a later one.
    for (const JobId id : entangled) start_waiting(*this, entries.at(id));
}

void State::pack(Entry& entry) const {
    if (entries.size() > short_queue && entry.tally.running == 0 && entry.progress.empty())
        entry.submission.pack();
}

void State::count_from_ledger(Entry& entry) {
    entry.tally = {};
    for (const JobView& view : ledger.family(entry.id())) {
        if (view.job.submission == entry.id()) entry.tally.count(view.job, view.job.size());
    }
}

void State::keep(Entry& entry, std::shared_ptr<const Submission> submission) {
    std::size_t& weight = weights[submission->owner.uid];
    weight -= entry.submission.weight();
    entry.submission = PackedSubmission(std::move(submission));
    weight += entry.submission.weight();
}

void State::enter(std::shared_ptr<const Submission> submission) {
    Entry& entry = entries[submission->id];
    keep(entry, std::move(submission));
    join_namesakes(*entry.submission);
    start_waiting(*this, entry);
}

void State::amend(std::shared_ptr<const Submission> submission) {
    ledger.amend(*submission);
    Entry& entry = entries.at(submission->id);
    stop_waiting(*this, entry);
    leave_namesakes(*entry.submission);
    enter(std::move(submission));
    // A running job that was renamed holds back its new namesakes.
    const auto& same_name = namesakes.at({entry.submission->owner.uid, entry.spec().name});
    reconsider(*this, entries.at(*same_name.begin()));
    update_readiness(entry);
}

void State::send_to_back(JobId submission) {
    Entry& entry = entries.at(submission);
    if (entry.waiting_tasks() + entry.tally.held > 1) return;
    entry.was_kept_back = true;
    if (entry.submission->requeued_after == last_id) return;
    auto moved = std::make_shared<Submission>(*entry.submission);
    moved->requeued_after = last_id;
    amend(moved);
}

void State::revive(const JobView& finished, Job pending) {
    if (!entries.contains(finished.job.submission)) {
        enter(finished.submission);
        count_from_ledger(entries.at(finished.job.submission));
    }
    Job rest = finished.job;
    rest.tasks = rest.tasks.without(pending.tasks);
    if (!rest.tasks.empty()) {
        pending.id = ++last_id;
        save(pending);
    }
    // So that save() takes it out of the counts.
    jobs.insert_or_assign(finished.job.id, finished.job);
    save(rest.tasks.empty() ? pending : rest);
}

void State::join_namesakes(const Submission& submission) {
    std::set<JobId>& same_name = namesakes[{submission.owner.uid, submission.spec.name}];
    const auto joined = same_name.insert(submission.id).first;
    if (joined == same_name.begin() && same_name.size() > 1)
        reconsider(*this, entries.at(*std::next(joined)));
}

void State::leave_namesakes(const Submission& submission) {
    const auto same_name = namesakes.find({submission.owner.uid, submission.spec.name});
    same_name->second.erase(submission.id);
    if (same_name->second.empty()) {
        namesakes.erase(same_name);
    } else {
        reconsider(*this, entries.at(*same_name->second.begin()));
    }
}

void State::index(const Job& job) {
    Entry& entry = entries.at(job.submission);
    if (const auto old = jobs.find(job.id); old != jobs.end()) {
        entry.tally.count(old->second, -old->second.size());
        count_for_dependents(*this, old->second, -1);
    }
    entry.tally.count(job, job.size());
    count_for_dependents(*this, job, 1);
    const auto set_member = [&](std::set<JobId>& set, bool member) {
        member ? (void)set.insert(job.id) : (void)set.erase(job.id);
    };
    if (job.on_node() || on_nodes.contains(job.id)) schedule.touched_jobs.insert(job.id);
    const bool goes_on = job.state == JobState::running && !job.attempt.ending;
    set_member(giving_way, goes_on && job.attempt.give_way_at);
    set_member(idle_jobs, goes_on && job.attempt.idle_deadline);
    set_member(on_nodes, job.on_node());
    set_member(entry.unfinished, !job.finished());
    set_member(entry.startable, job.state == JobState::pending && !job.held);
    job.finished() ? (void)jobs.erase(job.id) : (void)jobs.insert_or_assign(job.id, job);
}

void State::save(const Job& job) {
    ledger.put(job);
    const auto old = jobs.find(job.id);
    const JobState before = old == jobs.end() ? job.state : old->second.state;
    const int restarts_before = old == jobs.end() ? job.restarts : old->second.restarts;
    index(job);
    Entry& entry = entries.at(job.submission);
    announce(job);
    if (job.state != before) queue_mail(*this, job, job.restarts > restarts_before);
    update_readiness(entry);
    tell_dependents(*this, job);
    if (job.state != before) {
        const JobId oldest =
            *namesakes.at({entry.submission->owner.uid, entry.spec().name}).begin();
        if (oldest != job.submission) reconsider(*this, entries.at(oldest));
    }
    if (entry.unfinished.empty()) close(entry);
}

Job State::split(const Job& job, const IndexSet& tasks) {
    Job part = job;
    if (tasks.empty() || tasks.size() == job.size()) return part;
    Job rest = job;
    rest.tasks = job.tasks.without(tasks);
    part.id = ++last_id;
    part.tasks = tasks;
    // The part is counted first, so that dependents never see the array short of its tasks.
    index(part);
    save(rest);
    return part;
}

std::optional<std::pair<JobId, IndexSet>> State::next_task(const Entry& entry) const {
    for (const JobId id : entry.startable) {
        if (const auto tasks = entry.free_tasks(jobs.at(id)))
            return std::pair(id, tasks->empty() ? IndexSet{} : IndexSet::of({tasks->first()}));
    }
    return std::nullopt;
}

void State::update_readiness(Entry& entry) {
    entry.is_ready = entry.dependency == Truth::yes && !entry.too_early &&
                     entry.submission->awaited.empty() && next_task(entry);
    schedule.touched_entries.insert(schedule.touched_entries.end(), entry.id());
}

int State::tasks_to_start(const Entry& entry) const {
    if (!entry.is_ready) return 0;
    const int limit = entry.spec().array_limit;
    const int room = limit > 0 ? std::max(limit - entry.tally.running, 0) : entry.waiting_tasks();
    if (entry.progress.empty()) return std::min(entry.waiting_tasks(), room);
    int tasks = 0;
    for (auto id = entry.startable.begin(); id != entry.startable.end() && tasks < room; ++id) {
        if (const auto free = entry.free_tasks(jobs.at(*id))) tasks += std::max(free->size(), 1);
    }
    return std::min(tasks, room);
}

// It counts as too early until dispatch() has looked at the clock.
void State::set_opening(Entry& entry, std::optional<Instant> at) {
    const auto before = std::exchange(entry.opens_at, at);
    if (before == at) return;
    if (before) start_times.erase({*before, entry.id()});
    if (at) start_times.emplace(*at, entry.id());
    entry.too_early = at.has_value();
}

void State::close(Entry& entry) {
    const auto submission = entry.submission.whole();
    stop_waiting(*this, entry);
    set_opening(entry, std::nullopt);
    weights.at(submission->owner.uid) -= entry.submission.weight();
    entries.erase(submission->id);
    leave_namesakes(*submission);
}

}  // namespace berth::controller
