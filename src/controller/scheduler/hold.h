// What jobs hold over time, and the stretch of time in which a job looks for room.
#pragma once

#include <bitset>
#include <memory>
#include <vector>

#include "model/job_ref.h"
#include "model/node.h"

namespace berth::scheduler {

// Before any real moment, so that a job that is past its limit still holds what it has.
constexpr Instant kPresent = Instant::min();
// When a job with no time limit is taken to end.
constexpr Instant kNever{std::chrono::sys_days{std::chrono::year{9000} / 1 / 1}};

// Kinds of job that may be made to give way: a bit for each QOS from the lowest bit up, these two,
// and below these a bit for each set of owners. Such a bit marks the jobs of everyone else.
using Tiers = std::uint64_t;
constexpr Tiers kGuestTier = Tiers{1} << 63U;
constexpr Tiers kLeavingTier = Tiers{1} << 62U;

using GpuSet = std::bitset<kMostGpusOnNode>;

// Jobs meet on a card only if they are in the same sharing group.
using SharingGroup = std::uint64_t;
constexpr SharingGroup kNoSharing = 0;
constexpr SharingGroup kSharingQueues = 1;  // the jobs of all the queues that share their GPUs
constexpr SharingGroup kAllUsers = 2;
// Of a card that has jobs of several groups, as after a change to the site. No job is in it.
constexpr SharingGroup kMixedGroups = 3;
constexpr SharingGroup sharing_group_of_user(uid_t user) { return kMixedGroups + 1 + user; }

// What a request needs of a node that an Amount cannot say. Most requests have no such need.
struct ExtraNeeds {
    // For each node, the GPUs that suit the request. Null if all do.
    std::shared_ptr<const std::vector<GpuSet>> suitable_gpus;
    bool slices_stand_in = false;  // see suitability.h
    SharingGroup group = kNoSharing;
    std::optional<GpuShare> share;
    Counts counts;  // the least that the request takes of any node that it uses

    bool empty() const {
        return !suitable_gpus && !slices_stand_in && group == kNoSharing && counts.empty();
    }
    bool has_limited_share() const { return share && share->is_limit; }
};

// The time for which a job wants nodes, and what it may overlook on them.
struct Window {
    Instant start = kPresent;
    Instant end = Instant::max();
    bool shares_gpus = false;
    const Strings* reservations = nullptr;  // the reservations that the job may use
    Tiers evicts = 0;
    const ExtraNeeds* extra = nullptr;
    Instant now;  // for choosing whom to evict

    bool overlaps(Instant from, Instant until) const { return from < end && until > start; }
};

struct Hold {
    JobId owner = 0;  // a job, or below zero a booking
    Instant from = kPresent;
    Instant until;
    Tiers tier = 0;
    Instant started;
    double width = 1;  // of the whole job, on all its nodes: see width_of()
    SharingGroup group = kNoSharing;
    std::shared_ptr<const NodeAllocation> node_allocation;
    GpuSet gpus;  // by position on the node; Lane::add() fills it in
};

// When a job that starts then would end. A job with no time limit overlaps every booking.
inline Instant end_after(Instant start, Seconds limit) {
    return limit == Seconds::max() ? Instant::max() : start + limit;
}

// In GPUs, or for a job with few or none, in as many CPUs as usually go with one.
double width_of(double gpus, int cpus);
// What the job would lose if it were evicted now. It is never nothing, so fewer victims are better.
double work_lost(const Hold& hold, const Window& window);
// The running jobs among the holds that the window may evict, those with most to lose first.
std::vector<const Hold*> evictable_among(const std::vector<Hold>& holds, const Window& window);
// Marks the job's hold as leaving by that time. Returns whether there is such a hold.
bool mark_as_leaving(std::vector<Hold>& holds, JobId job, Instant by);

}  // namespace berth::scheduler
