// The jobs and nodes that have changed since the subscribers were last told.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "controller/core/packed_submission.h"

namespace berth::controller {

// A job that has finished, with what a query needs of its submission, which may be gone by now.
struct EndedJob {
    Job job;
    PackedSubmission::Outline outline;
};

struct Touched {
    // Nothing is listed, since nobody has taken the list for too long, or ever. So a controller
    // without subscribers does no work for them.
    bool is_everything = true;
    std::vector<JobId> jobs;  // with repeats
    std::vector<EndedJob> ended;
    bool has_more_ended = false;  // than are listed
    bool is_every_node = false;
    std::set<std::string> nodes;

    void note_job(JobId id) {
        constexpr std::size_t kMostListed = 50'000;
        if (is_everything) return;
        jobs.push_back(id);
        if (jobs.size() > kMostListed) *this = {};
    }

    void note_ending(const Job& job, const PackedSubmission::Outline& outline) {
        constexpr std::size_t kMostListed = 200;
        if (is_everything) return;
        has_more_ended = ended.size() == kMostListed;
        if (!has_more_ended) ended.push_back({job, outline});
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
