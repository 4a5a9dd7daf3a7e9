// The controller's durable memory. Reads see earlier writes at once; whoever drives the
// controller makes the writes durable before anything that followed from them leaves.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/interface.h"
#include "model/event.h"
#include "model/job.h"
#include "model/notification.h"
#include "model/policy.h"
#include "model/token.h"
#include "model/usage_report.h"

namespace berth {

// When a job ended. Endings are ordered by time, and then by job.
struct Ending {
    Instant at;
    JobId job = 0;
    JobId submission = 0;
};

// Part of an array's tasks.
struct TaskBatch {
    std::vector<JobView> jobs;     // in order of task
    std::optional<int> last_read;  // set if the batch was cut short, so more may follow this task
};

// Part of a search through the finished jobs, latest first.
struct FinishedBatch {
    std::vector<JobView> jobs;
    std::optional<Ending> last_read;  // set if the batch was cut short, so more may follow
};

class Ledger : public Interface {
public:
    virtual void add(const Submission& submission, const Payload& payload,
                     std::string_view key) = 0;
    virtual void amend(const Submission& submission) = 0;
    // The array's request is about to change. Its tasks that have finished under `request` are read
    // back with that as their attempts' own submission, without each being written again.
    virtual void keep_for_finished_tasks(const Submission& request) = 0;
    virtual void put(const Job& job) = 0;
    virtual void put(const Node& node) = 0;
    virtual void put(const Commitments& commitments) = 0;
    virtual void put(const DecayedUsage& decayed) = 0;
    // Adds the charge to what its day has already.
    virtual void add(const Charge& charge) = 0;
    virtual void put(const std::vector<Token>& tokens) = 0;
    virtual void put(JobId job, const History& history) = 0;
    // Replaces any earlier record of the step.
    virtual void put(JobId job, int attempt, const StepRecord& step) = 0;
    // The ledger gives it its serial.
    virtual void add(const Event& event) = 0;
    // Does nothing if too many of the same owner's are waiting to be delivered.
    virtual void add(const Notification& notification) = 0;
    // The job's tasks must be put under another id in the same commit.
    virtual void forget_job(JobId id) = 0;
    virtual void forget_node(const std::string& name) = 0;
    virtual void skip_ids(JobId count) = 0;

    // The highest job id ever stored, so that no id is used twice.
    virtual JobId last_id() = 0;
    virtual std::vector<Node> nodes() = 0;
    virtual Commitments commitments() = 0;
    virtual std::vector<DecayedUsage> decayed_usage() = 0;
    // The charges, summed over the days that start from `since` and before `until`.
    virtual std::vector<Charge> charges(Instant since, Instant until) = 0;
    // Visits the charges of those days one by one, in order of day. It stops at the end of the day
    // in which it passes `enough` of them, and returns the `since` with which to go on.
    virtual Instant each_charge(Instant since, Instant until, int enough,
                                const std::function<void(const Charge&)>& visit) = 0;
    virtual std::vector<Token> tokens() = 0;
    // Cheap however many tokens there are.
    virtual std::optional<Token> token(std::string_view digest) = 0;
    virtual History history(JobId job) = 0;
    // At most `most` of the attempt's steps, in order of number from `first`.
    virtual std::vector<StepRecord> steps(JobId job, int attempt, int first, int most) = 0;
    // `filter.job` must have a submission's id, and its tasks are ignored.
    virtual EventPage events(const EventFilter& filter, std::int64_t after) = 0;
    // The same search backwards, latest first, among the serials between `after` and `before`. It
    // goes on with the page's `reached` as `before`.
    virtual EventPage earlier_events(const EventFilter& filter, std::int64_t after,
                                     std::int64_t before) = 0;
    virtual Payload payload(JobId submission) = 0;
    virtual std::optional<JobId> submitted_with(uid_t owner, std::string_view key) = 0;
    // The owner's submissions that are unfinished or newer than `since`, by name or by "prefix*".
    virtual std::vector<JobId> named(uid_t owner, std::string_view name, Instant since) = 0;
    // The latest `most` endings that are earlier than `before` and not earlier than `since`, latest
    // first.
    virtual std::vector<Ending> endings(Instant since, const Ending& before, int most) = 0;

    // In all of these, a job comes with its array's submission, and not with its attempt's own.
    virtual std::optional<JobView> job(JobId id) = 0;
    // Goes back through the jobs as endings() does, for a millisecond or two. It may leave out any
    // job whose records do not mention all the `hints`.
    virtual FinishedBatch finished_jobs(Instant since, const Ending& before,
                                        const Strings& hints) = 0;
    // In order of id.
    virtual void each_unfinished(const std::function<void(const JobView&)>& visit) = 0;
    // The job with this id and every job of the submission with this id, in order of id. It reads
    // the whole of an array, which the next two avoid.
    virtual std::vector<JobView> family(JobId id) = 0;
    // Reads at most `most` of the array's jobs that are a single task within `tasks`, and leaves
    // out those that ended before `since`.
    virtual TaskBatch single_tasks(JobId submission, IndexRange tasks, Instant since, int most) = 0;
    // The submission's jobs that single_tasks() does not find: a plain job, or sets of tasks.
    virtual std::vector<JobView> undivided_jobs(JobId submission) = 0;

    std::vector<JobView> unfinished() {
        std::vector<JobView> found;
        each_unfinished([&](const JobView& view) { found.push_back(view); });
        return found;
    }
};

}  // namespace berth
