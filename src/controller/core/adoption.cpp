#include "controller/core/adoption.h"

#include <algorithm>

#include "base/format.h"
#include "controller/core/attempts.h"
#include "controller/core/events.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// An agent reads a file of up to 4 MiB.
constexpr std::size_t kLargestRecord = std::size_t{3} << 20U;
// When the controller has moved, someone may be joining its nodes again one by one.
constexpr Seconds kLongestWaitForKeepers = std::chrono::hours{1};

// The site's `history` removes finished jobs too, and those must not come back. But it cannot have
// removed a job that ended after the restore until that long has passed.
bool is_id_lost(const State& state, JobId id, Instant now) {
    const std::optional<Seconds> history = state.site().history;
    return std::ranges::any_of(state.restorations(), [&](const Restoration& restoration) {
        return id > restoration.last_id && (!history || now - restoration.at < *history);
    });
}

// The ledger's job that has the same task as `launched`, whatever its id and its state.
std::optional<JobView> holder_of(State& state, const Job& launched) {
    if (const auto open = state.jobs_named(launched.ref()); !open.empty())
        return JobView{state.job(open.front()),
                       state.entry(launched.submission).submission.whole()};

    Ledger& ledger = state.ledger();
    if (launched.tasks.empty()) return ledger.job(launched.id);
    TaskBatch single =
        ledger.single_tasks(launched.submission, launched.tasks.ranges.front(), Instant{}, 1);
    if (!single.jobs.empty()) return std::move(single.jobs.front());
    for (JobView& view : ledger.undivided_jobs(launched.submission)) {
        if (view.job.matches(launched.ref())) return std::move(view);
    }
    return std::nullopt;
}

std::string why_not_take_place_of(State& state, const JobView& holder, const JobView& launched) {
    const Job& job = launched.job;
    if (holder.submission->owner.uid != launched.submission->owner.uid ||
        holder.submission->submitted != launched.submission->submitted)
        return "another job has its id";
    if (holder.job.attempt.number >= job.attempt.number) return "it has been started again";
    if (holder.job.id == job.id) return {};

    // Some job must always have the array's own id.
    const bool holder_must_stay =
        holder.job.on_node() || (holder.job.size() == 1 && holder.job.id == job.submission);
    if (holder_must_stay || state.ledger().job(job.id))
        return "its array has been changed since the restore";
    return {};
}

// Queues a submission that is newer than the backup, with all its tasks waiting.
void add_lost_submission(State& state, const Submission& launched) {
    auto submission = std::make_shared<Submission>(launched);
    submission->lacks_payload = true;
    state.add(submission, {}, {});
}

// They cannot start without a script. If a node turns out to have one of them, it is adopted still.
void write_off_other_tasks(State& state, JobId submission, Instant now) {
    for (const JobId id : state.jobs_named({.id = submission})) {
        if (state.job(id).state != JobState::pending) continue;
        cancel_pending(state, state.job(id),
                       "it was submitted after the backup that was restored, and may have run",
                       now);
    }
}

// The request that the attempt runs under, which may have been changed since the backup, and again
// since the launch. Null if it is the same as the holder's.
std::shared_ptr<const Submission> own_submission_for(const JobView& holder, Submission launched,
                                                     const Report& report) {
    launched.lacks_payload = holder.submission->lacks_payload;
    if (report.adjustment) launched.spec.time_limit = report.adjustment->time_limit;
    auto own = own_part(launched);
    const Submission& known = holder.job.own_request ? *holder.job.own_request : *holder.submission;
    return encode(*own) == encode(*own_part(known)) ? nullptr : own;
}

Job running_job(const JobView& holder, JobView launched, const Report& report, Instant now) {
    Job job = std::move(launched.job);
    job.is_restored = true;
    job.own_request = holder.job.own_request;

    // As in a restored job, the parts have no spool, so none is ever sent again.
    Attempt& attempt = job.attempt;
    const Instant heard = report.outcome ? std::min(report.outcome->at, now) : now;
    attempt.parts.assign(attempt.allocation.size(), {.stage = Stage::launched, .heard = heard});
    attempt.own_submission = own_submission_for(holder, *launched.submission, report);
    if (report.adjustment) {
        attempt.adjusted = true;
        attempt.notice = {.serial = report.adjustment->notice.serial};
        // Nobody knows who did it, and an owner must not undo what an operator has done.
        if (report.adjustment->suspended) attempt.suspension = Suspension::by_operator;
    }
    return job;
}

// Whoever has cancelled the job since the restore meant this attempt, which was running already.
bool is_cancelled_meanwhile(const Job& holder) { return holder.is_restored && holder.cancelled_by; }

// From when the ledger has yet to bill the run. Empty if it has billed all of it.
std::optional<Instant> unbilled_from(const Job& holder, const Run& run) {
    if (run.number < holder.attempt.number) return std::nullopt;
    if (run.number > holder.attempt.number || holder.on_node()) return run.started;
    // Its node had no record of the run, so it was billed up to the backup.
    if (holder.outcome && holder.outcome->cause == Cause::unaccounted) return holder.outcome->at;
    return std::nullopt;
}

// The job's runs that ended between the backup and the adopted attempt's launch.
void bill_lost_runs(State& state, const Job& holder, const Job& adopted) {
    Job past = adopted;
    past.restarts -= static_cast<int>(adopted.earlier_runs.size());
    for (const Run& run : adopted.earlier_runs) {
        const std::optional<Instant> from = unbilled_from(holder, run);
        if (from && *from < run.outcome.at && run.outcome.reason != EndReason::gpu_fault) {
            Job billed = past;
            billed.attempt.allocation = run.allocation;
            billed.attempt.parts.clear();
            billed.attempt.started = from;
            // The bill for the run's first stretch has counted the job.
            if (from != run.started) billed.restarts = adopted.restarts;
            bill(state, billed, run.outcome.at);
        }
        ++past.restarts;
    }
}

// An earlier attempt is still running if its node was given up for dead after the backup.
void stop_superseded(State& state, const Job& holder) {
    for (const NodeAllocation& held : held_allocation(holder)) {
        if (state.spool_of(held.node) == nullptr) continue;
        if (has_later_attempt(state, held.node, attempt_of(holder))) continue;
        state.set_stray(held.node, attempt_of(holder), Stray::told_to_stop);
        state.send(held.node, Stop{attempt_of(holder)});
    }
}

// The nodes that have connected have listed all their attempts. The others list theirs later.
void match_parts_with_nodes(State& state, Job& job) {
    for (std::size_t part = 0; part < job.attempt.parts.size(); ++part) {
        const std::string& node = job.attempt.allocation[part].node;
        if (state.strays_on(node).contains(attempt_of(job))) {
            state.remove_stray(node, attempt_of(job));
            continue;
        }
        const bool is_member = state.find_node(node) != nullptr;
        if (is_member && state.spool_of(node) == nullptr) continue;
        end_part(job, part,
                 {.cause = Cause::unaccounted,
                  .detail = node + (is_member ? " has no record of it" : " is not in the backup"),
                  .at = job.attempt.parts[part].heard});
    }
}

void take_over(State& state, const JobView& holder, Job job, Instant now) {
    state.adopt(holder, job);
    stop_superseded(state, holder.job);
    bill_lost_runs(state, holder.job, job);

    Event event = event_about(state, job, Event::Kind::adopted);
    event.text =
        "it started after the backup, at " + format_utc_time(job.attempt.started.value_or(now));
    state.record(std::move(event));

    if (is_cancelled_meanwhile(holder.job)) {
        job.state = JobState::stopping;
        job.cancelled_by = holder.job.cancelled_by;
    }
    match_parts_with_nodes(state, job);
    advance(state, std::move(job), now);
}

}  // namespace

Strings record_keepers_of(const Allocation& allocation) {
    Strings keepers = nodes_of(allocation);
    keepers.resize(std::min(keepers.size(), kMostRecordKeepers));
    return keepers;
}

bool is_record_expected(const State& state, AttemptId attempt, const Strings& keepers,
                        Instant now) {
    // A keeper that is back and does not have the attempt shows that the job cannot go on.
    const bool is_any_back = std::ranges::any_of(
        keepers, [&](const std::string& name) { return state.spool_of(name) != nullptr; });
    const Seconds patience = is_any_back ? Seconds{0} : kLongestWaitForKeepers;

    return std::ranges::any_of(keepers, [&](const std::string& name) {
        const Node* keeper = state.find_node(name);
        if (keeper == nullptr) return false;
        if (keeper->online) return is_asked_for_record(state, name, attempt);
        return !keeper->lost_at || now - *keeper->lost_at < patience;
    });
}

void end_record_waits(State& state, Instant now) {
    std::erase_if(state.record_waits(), [&](const auto& wait) {
        const auto& [node, attempt] = wait.first;
        const bool goes_on = is_asked_for_record(state, node, attempt) &&
                             is_record_expected(state, attempt, wait.second, now);
        if (!goes_on && state.spool_of(node) != nullptr) state.send(node, FindRecord{attempt});
        return !goes_on;
    });
}

bool is_asked_for_record(const State& state, const std::string& node, AttemptId attempt) {
    const std::map<AttemptId, Stray>& strays = state.strays_on(node);
    const auto stray = strays.find(attempt);
    return stray != strays.end() && stray->second == Stray::record_asked_for;
}

std::string launch_record_of(const State& state, JobView launched) {
    const Job* current = state.jobs().find(launched.job.id);
    if (current != nullptr && attempt_of(*current) == attempt_of(launched.job))
        launched.job.earlier_runs = current->earlier_runs;

    // The dependency has been met, and the jobs that it names may be lost too.
    if (!launched.spec().dependency.empty()) {
        auto submission = std::make_shared<Submission>(*launched.submission);
        submission->spec.dependency = {};
        launched.submission = std::move(submission);
    }

    std::string bytes = encode(launched);
    if (bytes.size() > kLargestRecord) return {};
    return bytes;
}

bool may_be_lost(State& state, AttemptId attempt, Instant now) {
    if (state.restorations().empty()) return false;
    const std::optional<JobView> known = state.ledger().job(attempt.job);
    return known ? attempt.number > known->job.attempt.number : is_id_lost(state, attempt.job, now);
}

// Such an attempt's number is among those that the new start skipped, so the job has no run with
// it.
bool is_lost_and_superseded(State& state, AttemptId attempt) {
    if (state.restorations().empty()) return false;
    const std::optional<JobView> known = state.ledger().job(attempt.job);
    if (!known) return false;

    const Job& job = known->job;
    int number_before = 0;
    for (const Run& run : job.earlier_runs) {
        if (run.number <= attempt.number) number_before = run.number;
    }
    const int last_skipped = number_before + kAttemptsSkippedAfterRestore;
    return number_before < attempt.number && attempt.number <= last_skipped &&
           last_skipped < job.attempt.number;
}

bool may_yet_be_adopted(const State& state, JobId id, Instant now) {
    const auto is_awaited = [](const Node& node) {
        return node.role == Role::compute && (node.online ? node.has_strays : !node.lost_at);
    };
    return is_id_lost(state, id, now) && std::ranges::any_of(state.nodes(), is_awaited);
}

bool has_later_attempt(const State& state, const std::string& node, AttemptId attempt) {
    const std::map<AttemptId, Stray>& strays = state.strays_on(node);
    const auto next = strays.upper_bound(attempt);
    return next != strays.end() && next->first.job == attempt.job &&
           next->second == Stray::record_asked_for;
}

std::string adopt(State& state, const std::string& node, JobView launched, const Report& report,
                  Instant now) {
    const JobId submission = launched.job.submission;
    if (attempt_of(launched.job) != report.attempt ||
        !is_among(node, nodes_of(launched.job.attempt.allocation)))
        return "its record is that of another launch";

    const bool is_new = !state.find_submission(submission);
    if (is_new) {
        if (state.ledger().job(submission) || state.ledger().job(launched.job.id))
            return "another job has its id";
        add_lost_submission(state, *launched.submission);
    }
    const std::optional<JobView> holder = holder_of(state, launched.job);
    if (!holder) return "another job has its id";
    std::string obstacle = why_not_take_place_of(state, *holder, launched);
    if (!obstacle.empty()) return obstacle;

    take_over(state, *holder, running_job(*holder, std::move(launched), report, now), now);
    if (is_new) write_off_other_tasks(state, submission, now);
    return {};
}

void record_failed_adoption(State& state, const std::string& node, const Report& report,
                            const std::string& reason) {
    const std::optional<JobView> known = state.ledger().job(report.attempt.job);
    Event event{
        .kind = Event::Kind::not_adopted,
        .job = JobRef{.id = known ? known->job.submission : report.attempt.job},
        .nodes = {node},
        .text = formatted("it started after the backup, and {}: {}",
                          report.outcome ? "has ended unbilled" : "is being stopped", reason)};
    if (known) {
        event.owner = known->submission->owner.name;
        event.owner_uid = known->submission->owner.uid;
    }
    state.record(std::move(event));
}

std::optional<Error> lack_of_payload(const Submission& submission, const JobRef& ref) {
    if (!submission.lacks_payload) return std::nullopt;
    return error_about(ref, Code::unsupported,
                       "was submitted after the backup that was restored, so its script is lost",
                       "submit it anew");
}

}  // namespace berth::controller
