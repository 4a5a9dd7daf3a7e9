// How the State's jobs look from outside.
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {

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

Wait State::wait_of(const Job& job, const Entry& entry) const {
    for (std::size_t i = 0; i < job.attempt.parts.size(); ++i) {
        const bool heard = job.attempt.parts[i].stage == Stage::ended ||
                           spools.contains(job.attempt.allocation[i].node);
        if (!heard) return Wait::out_of_contact;
    }
    if (job.state != JobState::pending) return Wait::none;
    if (job.held) return job.operator_hold.empty() ? Wait::held : Wait::held_by_operator;
    if (!entry.is_plain() && !entry.submission->awaited.empty()) return Wait::approval;
    if (entry.dependency != Truth::yes)
        return entry.dependency == Truth::no ? Wait::dependency_never : Wait::dependency;
    if (!entry.free_tasks(job)) {
        const auto is_over = [](const Progress& towards) {
            return towards.condition->pairwise && towards.verdict == Truth::no;
        };
        return std::ranges::any_of(entry.progress, is_over) ? Wait::dependency_never
                                                            : Wait::dependency;
    }
    if (entry.too_early) return Wait::start_time;
    return entry.at_array_limit() ? Wait::array_limit : wait_in_backlog(*this, entry);
}

void State::announce(const Job& job) {
    if (!is_watched(job)) return;
    // Or a wide job would be copied whole, and sent, for each of its nodes that reports.
    auto& changes = effects.changes;
    if (!changes.empty() && attempt_of(changes.back().job) == attempt_of(job) &&
        changes.back().job.state == job.state)
        changes.pop_back();
    changes.push_back(view(job));
}

JobView State::view(const Job& job) const {
    const Entry& entry = entries.at(job.submission);
    const PackedSubmission::RepackGuard repack(entry.submission);
    JobView shown = with_own_submission({job, entry.submission.whole(), wait_of(job, entry)});
    if (job.state != JobState::pending) return shown;
    for (const Progress& towards : entry.progress) shown.verdicts.push_back(towards.verdict);
    return shown;
}

}  // namespace berth::controller
