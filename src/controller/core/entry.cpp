#include "controller/core/entry.h"

#include <utility>

namespace berth::controller {

void Tally::count(const Job& job, int tasks) {
    total += tasks;
    if (job.state != JobState::pending || job.restarts > 0) started += tasks;
    if (job.state == JobState::pending && job.held) held += tasks;
    if (job.on_node()) running += tasks;
    if (!job.finished()) return;
    ended += tasks;
    if (job.state == JobState::completed) {
        succeeded += tasks;
    } else {
        failed += tasks;
    }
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

std::shared_ptr<const Submission> own_part(const Submission& submission) {
    auto part = std::make_shared<Submission>(submission);
    part->findings.clear();
    part->spec.array = {};
    part->spec.dependency = {};
    return part;
}

JobView with_own_submission(JobView view) {
    if (!view.job.attempt.own_submission) return view;
    auto whole = std::make_shared<Submission>(*std::exchange(view.job.attempt.own_submission, {}));
    whole->findings = view.submission->findings;
    whole->spec.array = view.spec().array;
    whole->spec.dependency = view.spec().dependency;
    view.submission = whole;
    return view;
}

}  // namespace berth::controller
