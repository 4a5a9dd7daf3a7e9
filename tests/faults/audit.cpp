#include "audit.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "host.h"

namespace berth::faults {
namespace {

void audit_job(const JobView& view, const Starts& starts) {
    const Job& job = view.job;
    const int runs = starts.contains(job.ref().text()) ? starts.at(job.ref().text()) : 0;
    if (runs > 1 + (view.spec().requeue == true ? job.restarts : 0))
        throw BrokenPromise(formatted("job {} ran twice unasked", job.ref().text()));
    if (job.state == JobState::completed && runs == 0)
        throw BrokenPromise(formatted("job {} completed without running", job.ref().text()));
}

}  // namespace

void audit(Store& store, const std::vector<Command>& commands, const Starts& starts) {
    std::multiset<std::string> names;
    for (const JobId submission : store.ended_since({}, store.last_id())) {
        const auto tasks = store.family(submission);
        for (const JobView& task : tasks) audit_job(task, starts);
        names.insert(tasks.front().spec().name);
    }
    for (const Command& command : commands) {
        const auto tasks = store.family(command.job);
        if (const auto* submission = std::get_if<SubmitRequest>(&command.request)) {
            int count = 0;
            for (const JobView& task : tasks)
                count += task.spec().name == submission->key ? task.job.size() : 0;
            if (count != std::max(submission->spec.array.size(), 1))
                throw BrokenPromise(formatted("acknowledged job {} is lost", command.job));
            if (names.count(submission->key) > 1)
                throw BrokenPromise(formatted("job {} was queued twice", command.job));
        } else if (command.job != 0 && std::ranges::none_of(tasks, [](const JobView& task) {
                       return task.job.state == JobState::cancelled;
                   })) {
            throw BrokenPromise(
                formatted("the acknowledged cancellation of job {} is lost", command.job));
        }
    }
}

}  // namespace berth::faults
