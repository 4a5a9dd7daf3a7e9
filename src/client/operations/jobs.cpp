#include "client/operations/jobs.h"

#include <map>

#include "client/connection/cluster.h"

namespace berth::operations {

JobRef parse_job(const std::string& text) {
    if (const auto job = JobRef::parse(text)) return *job;
    fail(Code::usage, in_quotes(text) + " is not a job id",
         "give a number such as 12, or 12_3 for one task of an array");
}

std::vector<JobView> find_job(Cluster& cluster, const JobRef& job) {
    auto tasks = cluster.list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));
    return tasks;
}

std::vector<JobView> await_job(Cluster& cluster, const JobRef& job) {
    std::map<JobId, JobView> latest;  // a task that is requeued finishes more than once
    for (const auto feed = cluster.watch({job});;) {
        const auto page = feed->next(Seconds{60});
        if (!page) continue;
        for (const JobView& view : page->jobs) latest.insert_or_assign(view.job.id, view);
        if (!page->more) break;
    }

    std::vector<JobView> finished;
    for (auto& [id, view] : latest) {
        if (view.job.finished()) finished.push_back(std::move(view));
    }
    return finished;
}

std::vector<JobView> jobs_awaiting_approval(Cluster& cluster) {
    std::vector<JobView> held;
    for (const JobView& view : cluster.list({.states = {JobState::pending}}).jobs) {
        const bool is_listed = !held.empty() && held.back().job.submission == view.job.submission;
        if (!view.submission->awaited.empty() && !is_listed) held.push_back(view);
    }
    return held;
}

}  // namespace berth::operations
