#include "controller/core/entry.h"

#include <utility>

#include "model/redaction.h"

namespace berth::controller {

std::optional<IndexSet> Entry::free_tasks(const Job& job) const {
    if (!progress || !progress->is_pairwise()) return job.tasks;
    IndexSet tasks = progress->free_among(job.tasks);
    if (tasks.empty()) return std::nullopt;
    return tasks;
}

std::optional<IndexSet> Entry::hopeless_tasks(const Job& job) const {
    if (dependency == Truth::no) return job.tasks;
    if (!progress) return std::nullopt;
    IndexSet tasks = progress->hopeless_among(job.tasks);
    // Tasks that are scattered too widely stay until the others have gone.
    if (tasks.empty() || job.tasks.ranges_gained_without(tasks) > kMostTaskRanges)
        return std::nullopt;
    return tasks;
}

std::shared_ptr<const Submission> own_part(const Submission& submission) {
    auto part = std::make_shared<Submission>(submission);
    keep_name_private(*part);
    part->findings.clear();
    part->asked.reset();
    part->spec.array = {};
    part->spec.dependency = {};
    return part;
}

JobView with_own_submission(JobView view) {
    const std::shared_ptr<const Submission> request = std::move(view.job.own_request);
    const std::shared_ptr<const Submission> running = std::move(view.job.attempt.own_submission);
    if (!request && !running) return view;

    auto whole = std::make_shared<Submission>(running ? *running : *request);
    whole->findings = view.submission->findings;
    whole->asked = (request ? request : view.submission)->asked;
    whole->spec.array = view.spec().array;
    whole->spec.dependency = view.spec().dependency;
    view.submission = whole;
    return view;
}

const Submission* own_request_of(const Job& job) {
    return job.attempt.own_submission ? job.attempt.own_submission.get() : job.own_request.get();
}

RequestLabel label_of(const Job& job, const PackedSubmission::Outline& outline) {
    if (const Submission* own = own_request_of(job)) {
        return {.name = own->spec.name,
                .queue = own->spec.queue,
                .has_private_name = has_private_name(*own)};
    }
    return {.name = outline.brief.name,
            .queue = outline.brief.queue,
            .has_private_name = outline.has_private_name};
}

}  // namespace berth::controller
