// The unfinished jobs, by id.
//
// A Job takes over a kilobyte. But most jobs of a long queue are no array and have never run, so
// their records say nothing but their ids and whether they are held. Such a job is packed into two
// bits. It is unpacked when it is looked up, and stays so until drop_unpacked().
#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "model/job.h"

namespace berth::controller {

class JobTable {
public:
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    bool contains(JobId id) const { return is_packed(id) || whole_.contains(id); }
    // In order.
    std::vector<JobId> ids() const;

    // Null if there is no such job.
    const Job* find(JobId id) const;
    const Job& at(JobId id) const;
    // For a walk through the queue. A packed job is not unpacked, but written into `spare`, which
    // must be a Job that nothing else has changed.
    const Job& peek(JobId id, Job& spare) const;
    // The same for a caller that knows all that the packed job says.
    static const Job& unpack_into(Job& spare, JobId id, bool is_held);
    // A job that is not packed stays at its address until it is next put or erased.
    bool is_packed(JobId id) const;

    void put(const Job& job);
    void erase(JobId id);
    // Such a job is never packed.
    Job& job_on_nodes(JobId id) { return whole_.at(id); }
    // Invalidates every reference to a packed job.
    void drop_unpacked();

private:
    static constexpr JobId kIdsInBlock = 256;
    struct Block {
        std::bitset<kIdsInBlock> is_packed;
        std::bitset<kIdsInBlock> is_held;
    };

    static std::size_t bit_of(JobId id) { return static_cast<std::size_t>(id) % kIdsInBlock; }
    const Block* block_with_packed(JobId id) const;
    void clear_packed(JobId id);

    std::map<JobId, Block> blocks_;  // by id / kIdsInBlock
    mutable std::map<JobId, Job> whole_;
    mutable std::vector<JobId> unpacked_;
    std::size_t size_ = 0;
};

}  // namespace berth::controller
