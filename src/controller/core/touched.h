// The jobs and nodes that have changed since the subscribers were last told.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/job.h"

namespace berth::controller {

struct Touched {
    // Nothing is listed, since nobody has taken the list for too long, or ever. So a controller
    // without subscribers does no work for them.
    bool is_everything = true;
    std::vector<JobId> jobs;  // with repeats
    bool is_every_node = false;
    std::set<std::string> nodes;

    void note_job(JobId id) {
        constexpr std::size_t kMostListed = 50'000;
        if (is_everything) return;
        jobs.push_back(id);
        if (jobs.size() > kMostListed) *this = {};
    }

    void note_node(const std::string& name) {
        if (!is_everything) nodes.insert(name);
    }

    void note_job_and_its_nodes(const Job& job) {
        for (const NodeAllocation& held : job.attempt.allocation) note_node(held.node);
        note_job(job.id);
    }
};

}  // namespace berth::controller
