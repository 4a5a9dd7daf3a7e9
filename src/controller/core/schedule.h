// The scheduler's view of the state. Events only note what they have touched, and catch_up() brings
// the view up to date before a pass.
#pragma once

#include <set>

#include "controller/core/caps.h"
#include "controller/scheduler/fair_share.h"

namespace berth::controller {

struct State;
struct Entry;

struct Schedule {
    // What a running job has been counted as.
    struct CountedJob {
        std::uint32_t member = 0;
        std::uint32_t limit_group = 0;
        double rate = 0;
        double cost = 0;
        int gpus = 0;
        Instant started;
        Instant until;
        std::size_t parts = 0;
        scheduler::Tiers tier = 0;
        int attempt = 0;
    };
    struct ShapeFacts {
        double rate = 0;  // on the dearest nodes that it may get
        double size = 0;  // the part that it takes of those nodes
    };

    Schedule(const Site& site, Ledger& ledger);
    void read_decayed_usage(const Site& site, Ledger& ledger);

    scheduler::Calendar calendar;
    scheduler::Backlog backlog;
    scheduler::FairShare fair_share;
    Caps caps;
    std::vector<scheduler::Booking> bookings;
    std::unordered_map<JobId, CountedJob> counted_jobs;
    std::vector<ShapeFacts> shape_facts;

    std::set<JobId> touched_jobs;
    std::set<JobId> touched_entries;
    std::vector<JobId> newcomers;  // to the backlog, since the last pass
    std::vector<JobId> opened;     // entries that may be folded again
    bool is_stale = true;          // the site, the nodes or the reservations have changed
    bool is_new_site = false;
    bool has_more_room = true;
    Instant as_of;

    bool has_booking(JobId job) const {
        return std::ranges::find(bookings, job, &scheduler::Booking::job) != bookings.end();
    }
};

void catch_up(State& state, Instant now);
scheduler::Situation situation_of(const State& state, Instant now);
// The ways in which the submission could start, whether or not it is ready.
std::vector<scheduler::Candidate> candidates_for(State& state, const Submission& submission,
                                                 int tasks);
// Why a job that is ready has not started.
Wait wait_in_backlog(const State& state, const Entry& entry);

}  // namespace berth::controller
