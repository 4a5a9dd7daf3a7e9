#include "controller/core/job_table.h"

#include <algorithm>
#include <stdexcept>

#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// The encodings are compared, so that no field of a Job can be overlooked.
bool says_only_id_and_hold(const Job& job) {
    if (job.state != JobState::pending || job.id != job.submission || !job.tasks.empty())
        return false;

    static const std::string kBlank = encode(Job{});
    Job rest = job;
    rest.id = 0;
    rest.submission = 0;
    rest.held = false;
    return encode(rest) == kBlank;
}

}  // namespace

// Null unless the job is packed.
const JobTable::Block* JobTable::block_with_packed(JobId id) const {
    if (id <= 0) return nullptr;
    const auto block = blocks_.find(id / kIdsInBlock);
    if (block == blocks_.end() || !block->second.is_packed[bit_of(id)]) return nullptr;
    return &block->second;
}

bool JobTable::is_packed(JobId id) const { return block_with_packed(id) != nullptr; }

std::vector<JobId> JobTable::ids() const {
    std::vector<JobId> all;
    all.reserve(size_);
    for (const auto& [number, block] : blocks_) {
        for (JobId id = number * kIdsInBlock; id < (number + 1) * kIdsInBlock; ++id) {
            if (block.is_packed[bit_of(id)]) all.push_back(id);
        }
    }

    const auto packed = std::ssize(all);
    for (const auto& [id, job] : whole_) {
        if (!is_packed(id)) all.push_back(id);
    }
    std::ranges::inplace_merge(all, all.begin() + packed);
    return all;
}

const Job* JobTable::find(JobId id) const {
    if (const auto found = whole_.find(id); found != whole_.end()) return &found->second;
    if (!is_packed(id)) return nullptr;
    unpacked_.push_back(id);
    return &peek(id, whole_[id]);
}

const Job& JobTable::at(JobId id) const {
    const Job* job = find(id);
    if (job == nullptr) throw std::out_of_range("there is no job " + std::to_string(id));
    return *job;
}

const Job& JobTable::peek(JobId id, Job& spare) const {
    const Block* block = block_with_packed(id);
    return block == nullptr ? whole_.at(id) : unpack_into(spare, id, block->is_held[bit_of(id)]);
}

const Job& JobTable::unpack_into(Job& spare, JobId id, bool is_held) {
    spare.id = id;
    spare.submission = id;
    spare.held = is_held;
    return spare;
}

void JobTable::put(const Job& job) {
    if (!contains(job.id)) ++size_;
    if (!says_only_id_and_hold(job)) {
        clear_packed(job.id);
        whole_.insert_or_assign(job.id, job);
        return;
    }

    Block& block = blocks_[job.id / kIdsInBlock];
    block.is_packed[bit_of(job.id)] = true;
    block.is_held[bit_of(job.id)] = job.held;
    // The caller may still have a reference to the whole job.
    if (const auto whole = whole_.find(job.id); whole != whole_.end()) {
        whole->second = job;
        unpacked_.push_back(job.id);
    }
}

void JobTable::erase(JobId id) {
    if (contains(id)) --size_;
    clear_packed(id);
    whole_.erase(id);
}

void JobTable::clear_packed(JobId id) {
    const auto block = blocks_.find(id / kIdsInBlock);
    if (block == blocks_.end()) return;
    block->second.is_packed[bit_of(id)] = false;
    if (block->second.is_packed.none()) blocks_.erase(block);
}

void JobTable::drop_unpacked() {
    for (const JobId id : unpacked_) {
        if (is_packed(id)) whole_.erase(id);
    }
    unpacked_ = {};
}

}  // namespace berth::controller
