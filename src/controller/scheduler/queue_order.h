// Puts the waiting jobs in the order of their turns, a stretch at a time.
//
// The method is a merge sort. Each early stretch scores some candidates and sorts them as one run.
// Once every candidate has been scored, the later stretches merge the runs.
#pragma once

#include <queue>
#include <unordered_map>

#include "controller/scheduler/situation.h"

namespace berth::scheduler {

// What is left to do in one stretch. A unit is about the work for one candidate.
using Work = std::int64_t;

// A job is listed once, however many queues it waits in. The order leaves out guests, jobs that are
// at a limit, and jobs that the nodes in service could not hold.
class QueueOrder {
public:
    // Of the backlog, only the shapes and the scopes are read later.
    QueueOrder(std::vector<Candidate> offered, const Backlog& backlog, Situation situation);
    QueueOrder(const QueueOrder&) = delete;
    QueueOrder& operator=(const QueueOrder&) = delete;

    // Returns whether there is more to do.
    bool go_on(Work& left);
    // The first jobs of the order, and all of them once go_on() has returned false.
    std::span<const Candidate* const> listed() const { return order_; }

private:
    struct Scored {
        double score = 0;
        const Candidate* candidate = nullptr;

        // By score, lowest first, and then by rank and option.
        bool operator<(const Scored& other) const;
    };

    class SortedRuns {
    public:
        void add(std::vector<Scored> run);
        // The lowest of all that remain; null if none does.
        const Candidate* first() const;
        void drop_first();

    private:
        struct StartsLater {
            bool operator()(std::span<const Scored> one, std::span<const Scored> other) const {
                return other.front() < one.front();
            }
        };
        using Rest = std::span<const Scored>;

        std::vector<std::vector<Scored>> runs_;
        std::priority_queue<Rest, std::vector<Rest>, StartsLater> rests_;
    };

    bool is_in_line(const Candidate& candidate) const;
    void score(std::span<const Candidate> run);
    void list_those_in_front();
    Work list_next();
    bool is_listed(const Candidate* candidate) const;
    void list(const Candidate* candidate);

    const std::vector<Candidate> offered_;
    const Backlog& backlog_;
    const Situation situation_;
    const std::set<JobId> ids_going_first_;

    std::size_t scored_ = 0;
    SortedRuns by_priority_;
    SortedRuns overdue_;
    std::vector<const Candidate*> going_first_;
    std::vector<const Candidate*> firmly_booked_;  // by booking

    std::vector<bool> is_listed_;                   // by position in offered_
    std::unordered_map<JobId, bool> with_options_;  // whether each such job is listed
    std::size_t turn_ = 0;
    std::vector<const Candidate*> order_;
};

}  // namespace berth::scheduler
