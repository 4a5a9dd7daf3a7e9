#include "client/connection/cluster.h"

namespace berth {

TaskSummary Cluster::summarise_tasks(const TasksRequest& request) {
    TaskCounter counter;
    each_page({.jobs = {request.job}}, [&](const JobPage& page) {
        for (const JobView& task : page.jobs) counter.add(task);
    });
    std::optional<TaskSummary> summary = counter.summary();
    if (!summary) fail(no_such_job(request.job));
    return std::move(*summary);
}

}  // namespace berth
