// The scheduler's view of the State, kept from one pass to the next.
//
// The scheduler knows nothing of submissions, sites or the ledger. It works on a calendar of what
// each node holds, a backlog of candidates, fair-share factors and allowances. Building those for
// every pass would take time in proportion to the queue, so they are kept here and patched:
//
//   an event         --note_job(), note_entry()-->  sets of ids; nothing is worked out yet
//   catch_up()       takes each noted job and entry out of the view, and puts it back as it is now
//   run_pass()       offers the backlog to the scheduler, and keeps the bookings that it makes
//
// A change that touches everything, such as a new site, node or reservation, calls invalidate(),
// and catch_up() then builds the view from nothing.
//
// catch_up() does one stretch of a few milliseconds, so that a long queue does not hold up the
// controller. No pass runs, and no forecast begins, until the view has caught up in full.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "controller/core/caps.h"
#include "controller/core/entry.h"
#include "controller/scheduler/fair_share.h"
#include "controller/scheduler/pass.h"

namespace berth::controller {

using scheduler::Candidate;

class State;

class Schedule {
public:
    // What a running job has been counted as, so that exactly the same can be taken out again.
    struct CountedJob {
        std::uint32_t member = 0;
        std::uint32_t limit_group = 0;
        double rate = 0;
        double cost = 0;
        std::int64_t gpu_thousandths = 0;
        scheduler::SharingGroup group = scheduler::kNoSharing;
        Instant started;
        Instant until;
        std::size_t open_parts = 0;
        scheduler::Tiers tier = 0;
        int attempt = 0;
        double width = 1;
        scheduler::JobKind kind;
    };

    // How many jobs and entries one catch_up() follows.
    static constexpr std::size_t kStretch = 1000;

    // The State's site and ledger must be ready to use.
    Schedule(State& state, const std::vector<FirmBooking>& stored);

    void note_job(JobId id) { touched_jobs_.insert(id); }
    void note_entry(JobId id) {
        if (!is_stale_) touched_entries_.insert(touched_entries_.end(), id);
    }
    // The next pass offers the entry again, even if it still asks the scheduler for the same.
    void note_change(JobId entry) { newcomers_.push_back(entry); }
    // The node may have come to take jobs, or ceased to.
    void note_node(const std::string& node);
    // The next pass must offer the whole backlog.
    void note_more_room() { has_more_room_ = true; }
    void note_new_site() { is_new_site_ = true; }
    void invalidate() {
        is_stale_ = true;
        ++generation_;
    }

    // Whether the view lacks jobs that have not changed.
    bool is_being_rebuilt() const { return is_stale_ || rebuilt_up_to_.has_value(); }
    bool is_behind() const {
        return is_being_rebuilt() || !touched_jobs_.empty() || !touched_entries_.empty();
    }
    void catch_up(Instant now);
    void catch_up_in_full(Instant now);
    // Rises whenever the positions of nodes, scopes and shapes cease to mean what they did.
    std::uint64_t generation() const { return generation_; }
    // Rises with whatever could change a forecast, once the view has caught up with it.
    std::uint64_t revision() const { return revision_; }
    // The entries whose submissions catch_up() has had to unpack.
    std::vector<JobId> take_unpacked() { return std::exchange(unpacked_, {}); }

    bool needs_pass() const { return has_more_room_ || !newcomers_.empty(); }
    scheduler::Plan run_pass(Instant now);
    // A stretch of the entries whose reason for waiting may have been changed by a pass.
    std::vector<JobId> take_to_announce();
    bool has_any_to_announce() const { return !to_announce_.empty(); }
    // Call it for each start of the plan that is carried out.
    void note_start(const scheduler::StartDecision& decision, JobId job);
    // A pass whose plan is not carried out, and which leaves the view as it was.
    scheduler::Plan try_pass(std::span<const Candidate> offered, scheduler::Calendar calendar,
                             scheduler::Situation situation, int most_starts);

    // Counts a finished run against budgets and fair share. Returns what is to be stored.
    DecayedUsage settle(const Job& job, Instant started, Instant ended);
    // Counts candidates that are not in the backlog as waiting, or with a `sign` of -1 stops.
    void count_waiting(std::span<const Candidate> candidates, int sign);

    // estimates.cpp
    // Learns how long the job has run. It has finished.
    void learn_from(const Job& job, const Submission& submission);
    // When each running job is expected to end, where that is before its limit.
    std::vector<std::pair<JobId, Instant>> likely_ends(Instant now) const;

    // candidates.cpp
    // The ways in which the submission could start, whether or not it is ready.
    std::vector<Candidate> candidates_for(const Submission& submission, int tasks);
    // Why an entry that is ready has not started.
    Wait wait_of(const Entry& entry) const;
    // The same for a job with a request of its own.
    Wait wait_of(const Job& job) const;

    scheduler::Situation situation(Instant now) const;
    const scheduler::Calendar& calendar() const { return calendar_; }
    const scheduler::Backlog& backlog() const { return backlog_; }
    const scheduler::FairShare& fair_share() const { return fair_share_; }
    const Caps& caps() const { return caps_; }
    const std::vector<scheduler::Booking>& bookings() const { return bookings_; }
    std::vector<FirmBooking> firm_bookings() const;
    const std::unordered_map<JobId, CountedJob>& counted_jobs() const { return counted_jobs_; }

    // invariants.cpp
    void check_invariants() const;

private:
    // What is the same for every candidate of one shape.
    struct ShapeFacts {
        double rate = 0;  // on the dearest nodes that the candidate may get
        double size = 0;  // the fraction of those nodes that the candidate takes
    };

    void read_fair_share();
    void begin_rebuild(Instant now);
    void follow_unread_entries(std::size_t most, Instant now);
    void follow_job(JobId id, Instant now);
    void follow_entry(JobId id, Instant now);
    void follow_own_requests(JobId id);
    // Puts these candidates in the place of those that the backlog has under this id.
    void offer(JobId backlog_id, const std::vector<Candidate>& candidates, bool goes_first);
    void count_running(const CountedJob& job, int sign);
    bool has_booking(JobId job) const;

    // estimates.cpp
    void learn_from_history();
    void revise_estimates();
    void add_estimate(Candidate& candidate, scheduler::Estimate estimate) const;
    scheduler::Estimate estimate_for(const scheduler::JobKind& kind) const;

    // candidates.cpp
    CountedJob count_of(const Job& job, Instant now);
    std::optional<Candidate> candidate_for(const Submission& submission, int option,
                                           const Queue* home);
    ShapeFacts facts_of(const Candidate& candidate) const;
    Wait wait_in_backlog(JobId backlog_id) const;
    std::optional<Wait> obstacle_to(const Candidate& candidate) const;

    State& state_;

    scheduler::Calendar calendar_;
    scheduler::Backlog backlog_;
    scheduler::FairShare fair_share_;
    scheduler::RunTimes run_times_;
    std::set<uid_t> owners_to_revise_;  // whose waiting jobs have estimates that are out of date
    Caps caps_;
    std::vector<scheduler::Booking> bookings_;
    std::unordered_map<JobId, CountedJob> counted_jobs_;
    std::vector<ShapeFacts> shape_facts_;                    // by shape
    std::map<JobId, std::set<JobId>> offered_own_requests_;  // by entry, the jobs in the backlog
    Instant as_of_;
    std::uint64_t revision_ = 0;

    std::set<JobId> touched_jobs_;
    std::set<JobId> touched_entries_;
    std::vector<JobId> newcomers_;  // to the backlog, since the last pass
    std::vector<JobId> to_announce_;
    std::vector<JobId> unpacked_;
    std::optional<JobId> rebuilt_up_to_;  // the last entry that a rebuilding has reached
    std::size_t stretch_ = kStretch;
    std::uint64_t generation_ = 0;
    bool is_stale_ = true;
    bool is_new_site_ = false;
    bool has_more_room_ = true;
    int passes_without_action_ = 0;  // in a row, each of which asked for another
};

}  // namespace berth::controller
