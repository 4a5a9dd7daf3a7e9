// Cancels, holds, signals, requeues or suspends jobs. Each job named succeeds or fails by itself.
//
// A request may name thousands of one array's tasks, which share a record that is costly to split.
// So the references to one array are checked first, and what they ask for is only planned. The plan
// is carried out when the next array's turn comes, or a reference names a task that is in the plan.
//
// An Action finds the jobs and plans, within one event. action_checks.h says whether the caller may
// act on a job, verbs.h what is done to it, and act_cursor.h cuts a long request into events.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "controller/core/action_checks.h"
#include "controller/core/job_selection.h"
#include "controller/core/verbs.h"

namespace berth::controller {

// False for a verb that a newer release has added.
bool is_known(Verb verb);

class Action {
public:
    // `allowance` is how many more times the request may come back to a job. It keeps the work
    // linear when large references overlap.
    Action(State& state, const Caller& caller, const ActRequest& request, Instant now,
           std::int64_t& allowance);

    // Whether the verb does anything to a job in this state.
    bool applies(const Job& job) const;
    // With no job named, only the caller's own jobs, unless the request asks for others'.
    bool is_target(const JobView& view) const;
    // Whether the reference may also mean finished jobs, given that it means some unfinished ones.
    bool also_means_finished(const JobRef& ref) const;

    // All the references have the same id.
    void act_on(const std::vector<ActResult*>& results);

    // These two take some of the unfinished jobs that `ref` means. They pass over those that have
    // finished or changed their state since they were listed.
    std::optional<Error> obstacle_among(const JobRef& ref, std::span<const JobId> jobs);
    struct Portion {
        std::span<const JobId> jobs;
        bool is_audited = false;  // one line in the audit log covers all the portions
    };
    std::optional<Error> act_on(const JobRef& ref, Portion& portion);

private:
    // What has been looked up about the job or array whose turn it is.
    struct Target {
        std::vector<const JobRef*> refs;
        Portion* portion = nullptr;
        std::optional<std::shared_ptr<const Submission>> submission;
        bool has_read_finished = false;
        bool has_too_many_finished = false;
        std::map<JobId, JobView> finished;  // for a requeue
        TaskIndex<JobId> finished_by_task;
        std::set<JobId> seen;
    };
    struct Plan {
        std::map<JobId, JobView> views;                // of the unfinished jobs named so far
        std::map<JobId, std::vector<IndexSet>> parts;  // the tasks to act on, by job
        TaskIndex<std::size_t> named;
        std::map<JobId, std::int64_t> ranges_gained;
        std::size_t bytes_gained = 0;
    };
    using Views = std::vector<const JobView*>;

    std::optional<Error> plan(const JobRef& ref);
    void carry_out();
    bool is_own(const JobView& view) const;
    bool passes_filter(const JobView& view) const;
    bool may_act_on_finished() const;
    Views candidates(const JobRef& ref);
    void add_finished(const JobRef& ref, Views& found);
    void read_finished(JobId id);
    std::optional<std::set<int>> tasks_if_few() const;
    void keep_finished(JobView view);
    std::optional<Error> obstacle_to_splitting(const Views& found, const JobRef& ref);
    void run_again(JobId id, const std::vector<IndexSet>& parts);
    std::optional<Error> why_not(const JobRef& ref);
    bool was_cancelled(const JobRef& ref, bool names_submission);

    State& state_;
    const Caller& caller_;
    const ActRequest& request_;
    JobMatcher matcher_;
    Verb verb_;
    ActionChecks checks_;
    VerbApplier verbs_;
    Target target_;
    Plan plan_;
    std::int64_t& allowance_;
};

}  // namespace berth::controller
