#include "client/operations/jobs.h"

#include <map>
#include <set>

#include "base/format.h"
#include "base/suggest.h"
#include "client/connection/cluster.h"
#include "client/operations/drafting.h"
#include "client/remote/cluster.h"
#include "os/clock.h"

namespace berth::operations {
namespace {

constexpr std::chrono::days kNameLookBack{30};

// On another scheduler's site, the caller may have another user name.
std::string caller_on(Cluster& cluster) {
    auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster);
    return foreign == nullptr ? own_user_name() : foreign->shell().remote_user().name;
}

// The ids of the caller's submissions of that name. A foreign cluster does not filter by name.
std::set<JobId> own_submissions_named(Cluster& cluster, const std::string& name,
                                      std::optional<Instant> finished_since) {
    const JobFilter filter{
        .users = {caller_on(cluster)}, .names = {name}, .finished_since = finished_since};
    std::set<JobId> ids;
    cluster.each_page(filter, [&](const JobPage& page) {
        for (const JobView& view : page.jobs) {
            if (view.spec().name == name) ids.insert(view.job.submission);
        }
    });
    return ids;
}

// A scheduler without accounting soon forgets a job. An empty name stands for any.
std::optional<JobId> latest_receipt(Cluster& cluster, const std::string& name) {
    const auto* foreign = dynamic_cast<remote::ForeignCluster*>(&cluster);
    if (foreign == nullptr) return std::nullopt;
    return foreign->receipts().latest(name, now() - kNameLookBack);
}

[[noreturn]] void refuse_unknown_job_name(Cluster& cluster, const std::string& name) {
    Strings names;
    for (const JobView& view : cluster.list({.users = {caller_on(cluster)}}).jobs)
        names.push_back(view.spec().name);

    const std::string meant = nearest(name, names);
    fail(Code::no_such_job,
         formatted("{} is not a job id, and you have no job of that name", in_quotes(name)),
         meant.empty() ? "see your jobs with: berth queue --all" + cluster.site_option()
                       : formatted("did you mean {}?", in_quotes(meant)));
}

}  // namespace

JobRef parse_job(const std::string& text) {
    if (const auto job = JobRef::parse(text)) return *job;
    fail(Code::usage, in_quotes(text) + " is not a job id",
         "give a number such as 12, or 12_3 for one task of an array");
}

JobRef resolve_job(Cluster& cluster, const std::string& id_or_name) {
    if (const auto job = JobRef::parse(id_or_name)) return *job;
    if (const auto job = unfinished_job_named(cluster, id_or_name)) return *job;

    const std::set<JobId> ids = own_submissions_named(cluster, id_or_name, now() - kNameLookBack);
    if (!ids.empty()) return {.id = *ids.rbegin()};
    if (const auto id = latest_receipt(cluster, id_or_name)) return {.id = *id};
    refuse_unknown_job_name(cluster, id_or_name);
}

std::optional<JobRef> unfinished_job_named(Cluster& cluster, const std::string& name) {
    constexpr std::size_t kMostIdsShown = 8;
    const std::set<JobId> ids = own_submissions_named(cluster, name, std::nullopt);
    if (ids.empty()) return std::nullopt;
    if (ids.size() == 1) return JobRef{.id = *ids.begin()};

    Strings shown;
    for (const JobId id : ids) {
        if (shown.size() < kMostIdsShown) shown.push_back(std::to_string(id));
    }
    if (ids.size() > kMostIdsShown) shown.emplace_back("...");
    fail(Code::usage,
         formatted("you have {} unfinished jobs named {}", ids.size(), in_quotes(name)),
         "give the id of one: " + join(shown, ", "));
}

std::vector<JobRef> unfinished_jobs_named(Cluster& cluster, const std::string& name) {
    std::vector<JobRef> jobs;
    for (const JobId id : own_submissions_named(cluster, name, std::nullopt))
        jobs.push_back({.id = id});
    if (jobs.empty()) {
        fail(Code::no_such_job, "you have no unfinished job named " + in_quotes(name),
             "see your jobs with: berth queue" + cluster.site_option());
    }
    return jobs;
}

// A job that has finished in the past day is found without reading a month of them.
JobRef named_or_latest_job(Cluster& cluster, const Strings& operands) {
    if (!operands.empty()) return resolve_job(cluster, operands.front());

    const std::string caller = caller_on(cluster);
    for (const std::chrono::days look_back : {std::chrono::days{1}, kNameLookBack}) {
        const Instant since = now() - look_back;
        std::shared_ptr<const Submission> latest;
        cluster.each_page({.users = {caller}, .finished_since = since}, [&](const JobPage& page) {
            for (const JobView& view : page.jobs) {
                if (!view.spec().session && (!latest || view.submission->id > latest->id))
                    latest = view.submission;
            }
        });
        if (latest && (latest->submitted >= since || look_back == kNameLookBack))
            return {.id = latest->id};
    }
    if (const auto id = latest_receipt(cluster, {})) return {.id = *id};
    fail(Code::no_such_job, "you have had no batch job in the past month", "give a job's id");
}

std::vector<JobView> find_job(Cluster& cluster, const JobRef& job) {
    auto tasks = cluster.list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));
    return tasks;
}

std::vector<JobRef> failed_tasks(Cluster& cluster, const std::vector<JobRef>& jobs) {
    std::vector<JobRef> failed;
    for (const JobRef& job : jobs) {
        for (const JobView& view : find_job(cluster, job)) {
            if (has_failed(view.job)) failed.push_back(view.job.ref());
        }
    }
    return failed;
}

std::vector<JobView> await_job(Cluster& cluster, const JobRef& job,
                               const std::function<void(const JobView&)>& on_change,
                               const std::function<void()>& meanwhile) {
    std::map<JobId, JobView> latest;  // a task that is requeued finishes more than once
    for (const auto feed = cluster.watch({job});;) {
        if (meanwhile) meanwhile();
        const auto page = feed->next(Seconds{meanwhile ? 1 : 60});
        if (!page) continue;
        for (const JobView& view : page->jobs) {
            if (on_change) on_change(view);
            latest.insert_or_assign(view.job.id, view);
        }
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
