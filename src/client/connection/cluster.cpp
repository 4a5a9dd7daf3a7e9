#include "client/connection/cluster.h"

namespace berth {

TaskSummary Cluster::summarise_tasks(const TasksRequest& request) {
    TaskCounter counter;
    each_page({.jobs = {request.job}}, [&](const JobPage& page) {
        for (const JobView& task : page.jobs) counter.add(task);
    });
    return counter.summary_of(request.job);
}

}  // namespace berth
