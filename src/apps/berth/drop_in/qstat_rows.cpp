#include "apps/berth/drop_in/qstat_rows.h"

#include <algorithm>

namespace berth::cli {
namespace {

// One submission's jobs. An array's own row needs little more than counts, so past a thousand jobs
// the finished tasks are merged into others that ended alike.
class Family {
public:
    bool empty() const { return jobs_.empty(); }
    JobId id() const { return jobs_.front().job.submission; }
    bool is_merged() const { return is_merged_; }

    std::vector<const JobView*> jobs() const {
        std::vector<const JobView*> pointers;
        pointers.reserve(jobs_.size());
        for (const JobView& view : jobs_) pointers.push_back(&view);
        return pointers;
    }

    void add(JobView view) {
        constexpr std::size_t kMostUnmerged = 1000;
        const Job& job = view.job;
        if (jobs_.size() < kMostUnmerged || !job.finished() || job.size() > 1) {
            jobs_.push_back(std::move(view));
            return;
        }

        const auto [alike, is_new] =
            merged_.try_emplace({job.state, job.attempt.started.has_value()}, jobs_.size());
        if (is_new) {
            jobs_.push_back(std::move(view));
        } else {
            jobs_[alike->second].job.tasks.ranges.push_back(job.tasks.ranges.front());
            is_merged_ = true;
        }
    }

private:
    std::vector<JobView> jobs_;
    // By state, and whether they started: the position of the job that such tasks are merged into.
    std::map<std::pair<JobState, bool>, std::size_t> merged_;
    bool is_merged_ = false;
};

// The filter, narrowed to one array.
JobFilter filter_for(JobId array, JobFilter filter) {
    if (filter.jobs.empty()) filter.jobs = {{.id = array}};
    return filter;
}

// Asks on a connection of its own, since the first is still in the middle of its list.
bool has_array_ended(const Family& family) {
    const std::vector<const JobView*> jobs = family.jobs();
    int tasks = 0;
    for (const JobView* view : jobs) {
        if (!view->job.finished()) return false;
        tasks += view->job.size();
    }
    if (tasks == jobs.front()->spec().array.size()) return true;

    const JobFilter unfinished{
        .jobs = {{.id = family.id()}},
        .states = {JobState::pending, JobState::running, JobState::stopping}};
    return local_cluster(Home::from_environment())->list(unfinished).jobs.empty();
}

}  // namespace

void each_qstat_row(BerthCluster& cluster, const JobFilter& filter, const pbs::RowChoice& choice,
                    std::string& server, Sightings& seen, const pbs::VisitRow& visit) {
    const auto visit_family = [&](const Family& family) {
        if (family.empty()) return;
        const bool lists_tasks = pbs::visit_whole_row(family.jobs(), choice, server, visit);
        if (!lists_tasks) return;
        const bool has_ended = has_array_ended(family);
        if (has_ended) seen.note_ended_array(family.id());
        if (!family.is_merged()) {
            for (const JobView* view : family.jobs())
                pbs::visit_task_rows(*view, has_ended, choice, server, visit);
            return;
        }

        // The first connection is still in the middle of its list.
        const auto second = local_cluster(Home::from_environment());
        second->each_page(filter_for(family.id(), filter), [&](const JobPage& page) {
            for (const JobView& view : page.jobs) {
                if (view.job.submission == family.id())
                    pbs::visit_task_rows(view, has_ended, choice, server, visit);
            }
        });
    };

    Family family;
    cluster.each_page(filter, [&](JobPage page) {
        server = page.cluster;
        for (JobView& view : page.jobs) {
            seen.note(view.job);
            if (!family.empty() && family.id() != view.job.submission)
                visit_family(std::exchange(family, {}));
            family.add(std::move(view));
        }
    });
    visit_family(family);
}

}  // namespace berth::cli
