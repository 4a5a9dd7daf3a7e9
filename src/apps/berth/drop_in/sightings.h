// Which of the jobs that a command names have been in a listing.
#pragma once

#include <map>
#include <vector>

#include "model/job.h"

namespace berth::cli {

class Sightings {
public:
    explicit Sightings(std::vector<JobRef> named);

    void note(const Job& job);
    void note_ended_array(JobId id);
    // Both are in the order in which the jobs were named. The second has tasks only if their whole
    // array has ended.
    std::vector<JobRef> missing() const;
    std::vector<JobRef> finished() const;

private:
    struct Seen {
        bool is_there = false;
        bool is_unfinished = false;
        bool is_ended_array = false;
        std::vector<IndexSet> task_sets;
        std::vector<bool> single_tasks;  // by index
    };

    static bool has_any(const Seen& seen, const IndexSet& tasks);

    std::vector<JobRef> named_;
    std::map<JobId, Seen> seen_;  // has each id that is named
};

std::vector<JobRef> missing_jobs(const std::vector<JobRef>& named,
                                 const std::vector<JobView>& found);

}  // namespace berth::cli
