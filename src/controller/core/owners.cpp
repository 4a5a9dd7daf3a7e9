// Keeps unfinished jobs in step with their owners' accounts.
#include "base/format.h"
#include "controller/core/controller.h"
#include "controller/core/events.h"

namespace berth::controller {

void note_owners_account(State& state, JobId submission, bool has_account) {
    const Entry& entry = state.entry(submission);
    std::vector<Job> changed;
    Job spare;
    for (const JobId id : entry.unfinished) {
        const Job& job = state.jobs().peek(id, spare);
        const bool is_to_hold = !has_account && job.state == JobState::pending && !job.held;
        const bool is_to_release = has_account && job.is_held_for_account;
        if (is_to_hold || is_to_release) changed.push_back(job);
    }

    const std::string owner = entry.submission.outline().brief.owner.name;
    for (Job& job : changed) {
        job.held = !has_account;
        job.is_held_for_account = !has_account;
        job.operator_hold = has_account ? "" : formatted("its owner {} has no account", owner);
        Event event =
            event_about(state, job, has_account ? Event::Kind::released : Event::Kind::held);
        event.text = job.operator_hold;
        state.record(std::move(event));
        state.save(job);
    }
}

void add_owners_groups(State& state, JobId submission, const People& groups) {
    const Entry& entry = state.entry(submission);
    People missing = groups;
    std::erase_if(missing, [&](const std::string& group) {
        return is_among(group, entry.submission->groups);
    });
    if (!missing.empty()) {
        auto amended = std::make_shared<Submission>(*entry.submission);
        std::ranges::move(missing, std::back_inserter(amended->groups));
        state.amend(std::move(amended));
    }
    state.pack(submission);
}

}  // namespace berth::controller
