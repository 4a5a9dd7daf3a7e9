// Notices interactive jobs that wait in the queue with no client, so that they never get a GPU.
#pragma once

#include <functional>
#include <map>

#include "model/job_ref.h"
#include "protocol/loop/link.h"
#include "protocol/loop/task_loop.h"

namespace berth::controller {

class SessionClients {
public:
    SessionClients(TaskLoop& loop, std::function<void(JobId)> on_absent)
        : loop_(loop), on_absent_(std::move(on_absent)) {}

    // Calls on_absent unless a client arrives for the job within `grace`.
    void expect(JobId job, Seconds grace);
    void arrived(const LinkPtr& client, JobId job);
    void left(const LinkPtr& client, Seconds grace);

private:
    TaskLoop& loop_;
    std::function<void(JobId)> on_absent_;
    std::map<LinkPtr, JobId> clients_;
    std::map<JobId, SteadyTime> expected_;
};

}  // namespace berth::controller
