#include "apps/berth/drop_in/sightings.h"

#include <algorithm>

namespace berth::cli {

Sightings::Sightings(std::vector<JobRef> named) : named_(std::move(named)) {
    for (const JobRef& ref : named_) seen_.try_emplace(ref.id);
}

void Sightings::note(const Job& job) {
    for (const JobId id : {job.id, job.submission}) {
        const auto found = seen_.find(id);
        if (found == seen_.end()) continue;
        found->second.is_there = true;
        if (!job.finished()) found->second.is_unfinished = true;
    }

    const auto array = seen_.find(job.submission);
    if (array == seen_.end() || job.tasks.empty()) return;
    Seen& seen = array->second;
    if (job.size() > 1) {
        seen.task_sets.push_back(job.tasks);
        return;
    }
    const auto index = static_cast<std::size_t>(job.tasks.first());
    seen.single_tasks.resize(std::max(seen.single_tasks.size(), index + 1));
    seen.single_tasks[index] = true;
}

void Sightings::note_ended_array(JobId id) {
    if (const auto found = seen_.find(id); found != seen_.end())
        found->second.is_ended_array = true;
}

bool Sightings::has_any(const Seen& seen, const IndexSet& tasks) {
    const auto is_single = [&](int task) {
        return task < std::ssize(seen.single_tasks) &&
               seen.single_tasks[static_cast<std::size_t>(task)];
    };
    const auto overlaps = [&](const IndexSet& set) { return !set.shared_with(tasks).empty(); };
    return std::ranges::any_of(seen.task_sets, overlaps) ||
           std::ranges::any_of(tasks.list(), is_single);
}

std::vector<JobRef> Sightings::missing() const {
    std::vector<JobRef> refs = named_;
    std::erase_if(refs, [&](const JobRef& ref) {
        const Seen& seen = seen_.at(ref.id);
        return ref.tasks.empty() ? seen.is_there : has_any(seen, ref.tasks);
    });
    return refs;
}

std::vector<JobRef> Sightings::finished() const {
    std::vector<JobRef> refs = named_;
    std::erase_if(refs, [&](const JobRef& ref) {
        const Seen& seen = seen_.at(ref.id);
        if (!ref.tasks.empty()) return !seen.is_ended_array || !has_any(seen, ref.tasks);
        return !seen.is_there || seen.is_unfinished;
    });
    return refs;
}

std::vector<JobRef> missing_jobs(const std::vector<JobRef>& named,
                                 const std::vector<JobView>& found) {
    Sightings seen(named);
    for (const JobView& view : found) seen.note(view.job);
    return seen.missing();
}

}  // namespace berth::cli
