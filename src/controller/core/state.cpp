// The State's submissions and jobs, and the indexes over them.
#include "controller/core/state.h"

#include <algorithm>
#include <utility>

#include "controller/core/mail.h"
#include "controller/core/notifications.h"
#include "model/repeats.h"

namespace berth::controller {
namespace {

constexpr int kMostTasksCountedFromLedger = 500;

void set_membership(auto& set, JobId id, bool is_member) {
    if (is_member) {
        set.insert(id);
    } else {
        set.erase(id);
    }
}

}  // namespace

State::State(Site site, Ledger& ledger, uid_t owner, std::size_t long_queue)
    : site_(std::move(site)),
      ledger_(ledger),
      owner_(owner),
      long_queue_(long_queue),
      nodes_(ledger.nodes()),
      commitments_(ledger.commitments()),
      last_id_(ledger.last_id()),
      finished_tasks_(ledger),
      schedule_(*this, commitments_.firm_bookings) {
    apply_queue_overrides();
    index_nodes();
    settle_nodes();
    read_unfinished();
}

void State::read_unfinished() {
    // Arrays and entries with dependencies need the other jobs, so they are completed afterwards.
    std::vector<JobId> incomplete;
    ledger_.each_unfinished([&](const JobView& view) {
        const JobId id = view.job.submission;
        const std::size_t entries_before = entries_.size();
        Entry& entry = entries_.try_emplace(entries_.end(), id)->second;
        const bool is_new = entries_.size() > entries_before;
        if (is_new) {
            replace_submission(entry, view.submission);
            join_namesakes(entry);
        }
        index(view.job);

        if (view.spec().array.empty() && view.spec().dependency.empty()) {
            start_waiting(entry);
            pack(id);
        } else if (is_new) {
            incomplete.push_back(id);
        }
    });

    for (const JobId id : incomplete) {
        if (!entry(id).spec().array.empty()) count_from_ledger(entries_.at(id));
    }
    // Only now, since a job may wait for a later one.
    for (const JobId id : incomplete) start_waiting(entries_.at(id));
}

// An array's finished tasks are only in the ledger.
void State::count_from_ledger(Entry& entry) {
    entry.tally = {};
    each_stored_job(ledger_, entry.id(),
                    [&](const JobView& view) { entry.tally.count(view.job, view.job.size()); });
}

void State::add(const std::shared_ptr<const Submission>& submission, const Payload& payload,
                std::string_view key) {
    const JobId id = submission->id;
    last_id_ = std::max(last_id_, id);
    ledger_.add(*submission, payload, key);
    enter(submission);
    save({.id = id,
          .submission = id,
          .tasks = submission->spec.array,
          .held = submission->spec.hold});
}

// Opens an entry, whose jobs follow through save().
void State::enter(std::shared_ptr<const Submission> submission) {
    Entry& entry = entries_[submission->id];
    replace_submission(entry, std::move(submission));
    join_namesakes(entry);
    start_waiting(entry);
}

// In memory only. It is enough by itself for a change that no index goes by.
void State::replace_submission(Entry& entry, std::shared_ptr<const Submission> submission) {
    std::size_t& weight = weights_[submission->owner.uid];
    const std::optional<Instant> latest_start = submission->spec.latest_start();
    set_membership(naming_reservations_, submission->id, !submission->spec.reservation.empty());
    weight -= entry.submission.weight();
    entry.submission = PackedSubmission(std::move(submission));
    set_latest_start(entry, latest_start);
    weight += entry.submission.weight();
}

void State::amend(std::shared_ptr<const Submission> submission) {
    ledger_.amend(*submission);
    Entry& entry = entries_.at(submission->id);
    leave_namesakes(entry);
    enter(std::move(submission));
    for (const JobId id : entry.unfinished) touched_.note_job_and_its_nodes(job(id));
}

void State::send_to_back(JobId submission) {
    Entry& entry = entries_.at(submission);
    if (entry.pending_tasks() > 1) return;
    entry.was_kept_back = true;
    if (entry.submission->requeued_after == last_id_) return;

    auto moved = std::make_shared<Submission>(*entry.submission);
    moved->requeued_after = last_id_;
    amend(moved);
}

// A job gains no age while it is held, or waits for a time or for another job.
void State::update_eligibility(JobId submission, Instant now) {
    Entry& entry = entries_.at(submission);
    if (!entry.is_ready) {
        if (entry.pending_tasks() > 0) entry.was_kept_back = true;
        return;
    }
    if (!entry.was_kept_back) return;

    entry.was_kept_back = false;
    set_eligible(entry, now - age_shift_due_to(submission));
}

void State::set_eligible(Entry& entry, Instant since) {
    auto eligible = std::make_shared<Submission>(*entry.submission);
    eligible->eligible = since;
    ledger_.amend(*eligible);
    replace_submission(entry, eligible);
}

void State::pack(JobId submission) {
    if (entries_.size() <= long_queue_) return;
    const auto found = entries_.find(submission);
    if (found == entries_.end()) return;
    Entry& entry = found->second;
    if (entry.tally.running > 0 || entry.progress) return;
    entry.submission.pack(encoders_[entry.submission.outline().brief.owner.uid]);
}

// Stores and indexes the job, and tells its dependents and its watchers. Returns how its tasks
// stood until now.
TaskStatus State::replace(const Job& job) {
    ledger_.put(job);
    finished_tasks_.note(job);
    with_changed_parts_.erase(job.id);
    const Job* old = jobs_.find(job.id);
    const TaskStatus before = TaskStatus::of(old == nullptr ? job : *old);
    index(job);
    tell_dependents(job, before);
    update_readiness(entries_.at(job.submission));
    announce(job);
    return before;
}

void State::save(const Job& job) {
    const Job* old = jobs_.find(job.id);
    const bool was_requeued = old != nullptr && old->restarts < job.restarts;
    const TaskStatus before = replace(job);

    Entry& entry = entries_.at(job.submission);
    if (before.state != job.state) {
        queue_mail(*this, job, was_requeued);
        notify_of_new_state(*this, job, present_date());
        judge_singleton(entries_.at(*namesakes_of(entry).entries.begin()));
    }
    if (entry.unfinished.empty()) close(entry);
}

// Puts the job in the place of its earlier self, in jobs_ and in every index. The jobs that wait
// for it are not told.
void State::index(const Job& job) {
    Entry& entry = entries_.at(job.submission);
    if (const Job* old = jobs_.find(job.id)) {
        count(entry, *old, -1);
        touched_.note_job_and_its_nodes(*old);
    }
    count(entry, job, 1);
    touched_.note_job_and_its_nodes(job);

    if (job.on_node() || on_nodes_.contains(job.id)) schedule_.note_job(job.id);
    const bool goes_on = job.state == JobState::running && !job.attempt.ending;
    set_membership(giving_way_, job.id, goes_on && job.attempt.give_way_at);
    set_membership(idle_jobs_, job.id, goes_on && job.attempt.idle_deadline);
    set_membership(on_nodes_, job.id, job.on_node());
    set_membership(entry.unfinished, job.id, !job.finished());
    update_startable(entry, job);
    const bool is_pending = job.state == JobState::pending;
    set_membership(entry.with_own_request, job.id, is_pending && job.own_request);
    // A job may return to the queue after its entry's latest start has been dealt with.
    if (is_pending) set_latest_start(entry, entry.latest_start);

    if (job.finished()) {
        touched_.note_ending(job, entry.submission.outline());
        jobs_.erase(job.id);
    } else {
        jobs_.put(job);
    }
}

// Adds the job to what is counted and filed by its tasks, or with a `sign` of -1 takes it out.
void State::count(Entry& entry, const Job& job, int sign) {
    entry.tally.count(job, sign * job.size());
    if (job.on_node()) namesakes_of(entry).running += sign;
    if (job.pause_until && job.is_paused()) {
        if (!job.held) entry.paused_tasks += sign * job.size();
        if (sign > 0) {
            pauses_.emplace(*job.pause_until, job.id);
        } else {
            pauses_.erase({*job.pause_until, job.id});
        }
    }
    if (job.finished() || job.tasks.empty()) return;

    std::size_t& weight = weights_.at(owner_of(job).uid);
    if (sign > 0) {
        entry.by_task.insert(job.tasks, job.id);
        weight += weight_of(job);
    } else {
        entry.by_task.erase(job.tasks, job.id);
        weight -= weight_of(job);
    }
}

void State::update_startable(Entry& entry, const Job& job) {
    const bool is_pending = job.state == JobState::pending;
    set_membership(entry.startable, job.id,
                   is_pending && !job.held && !job.is_paused() && entry.free_tasks(job));
    set_membership(entry.going_first, job.id, job.goes_first && entry.startable.contains(job.id));
    set_membership(hopeless_, job.id,
                   is_pending && entry.progress && entry.spec().cancel_if_hopeless &&
                       entry.hopeless_tasks(job));
}

// Takes `parts` out of the job's tasks, and returns a copy of the job for each, under a new id. If
// that leaves the job no task, the last part keeps the job's id.
std::vector<Job> State::cut(Job& job, const std::vector<IndexSet>& parts) {
    std::vector<IndexRange> taken;
    for (const IndexSet& tasks : parts) std::ranges::copy(tasks.ranges, std::back_inserter(taken));
    IndexSet rest = std::exchange(job.tasks, {}).without_each(std::move(taken));

    std::vector<Job> pieces(parts.size(), job);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        pieces[i].tasks = parts[i];
        if (!rest.empty() || i + 1 < parts.size()) pieces[i].id = ++last_id_;
    }
    job.tasks = std::move(rest);
    return pieces;
}

Job State::split(const Job& job, const IndexSet& tasks) {
    if (tasks.empty()) return job;
    return std::move(split(job, std::vector{tasks}).front());
}

std::vector<Job> State::split(const Job& job, const std::vector<IndexSet>& parts) {
    if (parts.size() == 1 && (parts[0].empty() || parts[0].size() == job.size())) return {job};
    Job rest = job;
    std::vector<Job> pieces = cut(rest, parts);
    for (const Job& piece : pieces) index(piece);
    if (!rest.tasks.empty()) save(rest);
    return pieces;
}

// Opens the finished job's entry again, unless other jobs have kept it open.
void State::reopen(const JobView& finished) {
    if (entries_.contains(finished.job.submission)) return;
    const std::optional<Tally> stored = ready_tally_of(finished.job.submission);
    enter(finished.submission);

    Entry& entry = entries_.at(finished.job.submission);
    if (stored) {
        entry.tally = *stored;
    } else {
        count_from_ledger(entry);
    }
}

std::optional<Job> State::revive(const JobView& finished, const Job& pending,
                                 const std::vector<IndexSet>& parts) {
    reopen(finished);
    Job rest = finished.job;
    for (const Job& piece : cut(rest, parts)) {
        Job revived = pending;
        revived.id = piece.id;
        revived.tasks = piece.tasks;
        // Put back for a moment, so that save() takes the finished tasks out of the counts.
        jobs_.put(piece);
        save(revived);
    }
    if (rest.tasks.empty()) return std::nullopt;

    ledger_.put(rest);
    finished_tasks_.note(rest);
    announce(rest);
    return rest;
}

void State::close(Entry& entry) {
    if (entry.tally.total > kMostTasksCountedFromLedger) {
        Submission finished = *entry.submission;
        finished.succeeded_tasks = entry.tally.succeeded;
        ledger_.amend(finished);
    }

    stop_waiting(entry);
    set_opening(entry, std::nullopt);
    set_latest_start(entry, std::nullopt);
    leave_namesakes(entry);
    const uid_t owner = entry.submission.outline().brief.owner.uid;
    weights_.at(owner) -= entry.submission.weight();
    if (weights_.at(owner) == 0) encoders_.erase(owner);
    naming_reservations_.erase(entry.id());
    entries_.erase(entry.id());
}

void State::note_task_start(JobId submission, Instant now) {
    Entry& entry = entries_.at(submission);
    if (!entry.spec().array.empty()) entry.last_start = now;
}

void State::note_usage(JobId id, std::size_t part, const Report& report, Instant now) {
    Part& known = jobs_.job_on_nodes(id).attempt.parts.at(part);
    known.cpu_time = report.usage.cpu_time;
    known.memory = report.usage.memory;
    known.peak_memory = report.usage.peak_memory;
    known.activity = report.activity;
    known.heard = now;
    touched_.note_node(job(id).attempt.allocation.at(part).node);
    touched_.note_job(id);
}

void State::note_script_start(JobId id, const Report& report) {
    Job& job = jobs_.job_on_nodes(id);
    job.attempt.logs = report.logs;
    job.attempt.script_pid = report.script_pid;
    Stage& stage = job.attempt.parts.at(0).stage;
    if (stage == Stage::launched && !report.outcome) stage = Stage::ready;
    touched_.note_job(id);
    announce(job);
}

void State::note_part_ready(JobId id, std::size_t part) {
    jobs_.job_on_nodes(id).attempt.parts.at(part).stage = Stage::ready;
    touched_.note_job(id);
}

void State::change_parts(JobId id, const std::function<void(Job&)>& change) {
    change(jobs_.job_on_nodes(id));
    with_changed_parts_.insert(id);
    schedule_.note_job(id);
}

void State::store_changed_parts() {
    for (const JobId id : std::exchange(with_changed_parts_, {})) save(Job(job(id)));
}

void State::update_readiness(Entry& entry) {
    entry.is_ready = entry.dependency == Truth::yes && !entry.too_early &&
                     entry.submission->awaited.empty() && !entry.startable.empty();
    schedule_.note_entry(entry.id());
    // The job with the submission's id stands for the tasks that wait.
    touched_.note_job(entry.id());
}

// The entry counts as too early until open_start_times() has compared this with the clock.
void State::set_opening(Entry& entry, std::optional<Instant> at) {
    if (entry.opens_at == at) return;
    if (entry.opens_at) start_times_.erase({*entry.opens_at, entry.id()});
    if (at) start_times_.emplace(*at, entry.id());
    entry.opens_at = at;
    entry.too_early = at.has_value();
}

void State::set_latest_start(Entry& entry, std::optional<Instant> at) {
    if (entry.latest_start) latest_starts_.erase({*entry.latest_start, entry.id()});
    if (at) latest_starts_.emplace(*at, entry.id());
    entry.latest_start = at;
}

std::optional<Instant> State::next_latest_start() const {
    if (latest_starts_.empty()) return std::nullopt;
    return latest_starts_.begin()->first;
}

std::optional<JobId> State::take_entry_past_latest_start(Instant now) {
    if (next_latest_start().value_or(Instant::max()) > now) return std::nullopt;
    return latest_starts_.extract(latest_starts_.begin()).value().second;
}

std::optional<Instant> State::next_start_time() const {
    Instant next = Instant::max();
    if (!start_times_.empty()) next = start_times_.begin()->first;
    if (!pauses_.empty()) next = std::min(next, pauses_.begin()->first);
    return next == Instant::max() ? std::nullopt : std::optional(next);
}

void State::open_start_times(Instant now) {
    const auto end_pause = [this](JobId id) {
        Job rested = job(id);
        rested.pause_until.reset();
        save(rested);
    };
    while (!pauses_.empty() && pauses_.begin()->first <= now) end_pause(pauses_.begin()->second);
    // The date has gone back across a reboot, where follow_clock() sees no step.
    while (!pauses_.empty() && pauses_.rbegin()->first > now + kLongestPause)
        end_pause(pauses_.rbegin()->second);

    while (!start_times_.empty() && start_times_.begin()->first <= now) {
        Entry& entry = entries_.at(start_times_.begin()->second);
        start_times_.erase(start_times_.begin());
        entry.too_early = false;
        update_readiness(entry);
    }
}

void State::save(std::vector<NodeReservation> reservations) {
    commitments_.reservations = std::move(reservations);
    ledger_.put(commitments_);
    schedule_.invalidate();
    touched_.is_every_node = true;
}

void State::save_firm_bookings() {
    std::vector<FirmBooking> firm = schedule_.firm_bookings();
    if (firm == commitments_.firm_bookings) return;
    commitments_.firm_bookings = std::move(firm);
    ledger_.put(commitments_);
}

void State::send(const std::string& node, Order order) {
    effects_.orders.emplace_back(node, std::move(order));
}

void State::drop_orders_for(const std::string& node) {
    std::erase_if(effects_.orders, [&](const auto& order) { return order.first == node; });
}

}  // namespace berth::controller
