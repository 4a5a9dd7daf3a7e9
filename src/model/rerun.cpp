#include "model/rerun.h"

#include <algorithm>

#include "base/format.h"
#include "model/asked.h"

namespace berth {

void require_own_script(const JobRef& job, const Submission& submission, uid_t caller) {
    if (submission.owner.uid == caller) return;
    fail(error_about(job, Code::denied, "belongs to " + submission.owner.name,
                     "ask them for its script"));
}

JobRef snapshot_keeper(JobId submission, const JobSpec& spec) {
    return {submission, spec.array.empty() ? IndexSet{} : IndexSet::of({spec.array.first()})};
}

void Rerun::add(const JobView& view, uid_t caller) {
    if (!original_) {
        require_own_script(job_, *view.submission, caller);
        if (view.spec().session)
            fail(error_about(job_, Code::unsupported, "is interactive", "start another"));
        original_ = view.submission;
    }
    if (only_failed_ && !has_failed(view.job)) return;

    has_any_to_run_ = true;
    const IndexSet& tasks = view.job.tasks;
    std::ranges::copy((job_.tasks.empty() ? tasks : tasks.shared_with(job_.tasks)).list(),
                      std::back_inserter(indices_));
}

const Submission& Rerun::original() const {
    if (!original_) fail(no_such_job(job_));
    if (!has_any_to_run_)
        fail(error_about(job_, Code::wrong_state, "has no task that has failed",
                         "leave out --failed"));
    return *original_;
}

IndexSet Rerun::tasks() const { return IndexSet::of_any(indices_); }

JobSpec Rerun::spec() const {
    JobSpec again = original().spec;
    ask_again(again, asked_of(original()));
    again.array = tasks();
    again.dependency = {};
    again.precedes.clear();
    again.not_before.reset();
    again.deadline.reset();
    again.hold = false;
    again.submit_line = command();
    return again;
}

std::string Rerun::command() const {
    return formatted("berth rerun {}{}", job_.text(), only_failed_ ? " --failed" : "");
}

}  // namespace berth
