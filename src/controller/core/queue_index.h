// The unfinished jobs in the order in which people read them, so that any page of any query can be
// found without walking the queue.
//
// Each job has a row, which keeps its slot for as long as the job is unfinished. The order is two
// lists of slots: the jobs that run, and then the others by their forecast starts. A query is
// tested against every row once, and the result is a Selection with a bit for each slot. From then
// on only the jobs that have been touched are tested again. A page is found by walking the order
// and counting the bits that are set.
//
// A job's row and the selections are up to date after every catch_up(). The order of the waiting
// jobs is only as new as the last reorder(), which takes a forecast, and a job that has come since
// then is at the end.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "controller/core/forecast.h"
#include "controller/core/state.h"

namespace berth::controller {

// Rises with each change, so that a reader need only remember the last that it has seen.
using Revision = std::uint64_t;

class QueueIndex {
public:
    // Whose private names a search may read. Empty for an operator, who may read all.
    using Reader = std::optional<uid_t>;

    struct Selection {
        QueryMatcher matcher;
        Reader reader;
        bool is_filled = false;
        std::vector<bool> members;  // by slot
        std::int64_t total = 0;
        std::int64_t tasks = 0;
        // Rises when a job that the query picks has finished, even one that never had a row.
        std::int64_t endings = 0;
        Revision revision = 0;  // of the last change to a member, or to the order
    };

    struct ListedRow {
        QueueRow row;
        Revision revision = 0;  // of the last change to the job
    };

    // Call it whenever the State may have changed, before anything else. The rows point into it.
    // An index that has to be built takes in at most so many submissions, and can be read only
    // once it is complete.
    void catch_up(const State& state, const Touched& touched, std::size_t most_submissions);
    bool is_complete() const { return is_begun_ && !built_up_to_; }
    void reorder(std::span<const QueuePlace> places);

    // Subscribers with the same query share a selection, which is kept up for as long as they
    // hold it.
    std::shared_ptr<Selection> select(const JobQuery& query, Reader reader);
    // Tests every row.
    void fill(Selection& selection) const;
    // The selection must be filled.
    std::vector<ListedRow> page(const State& state, const Selection& selection, int offset,
                                int limit);

    // The job's place and start, unless it has changed since the last reorder() or has no place.
    std::optional<QueuePlace> place_of(JobId id) const;
    // How many pending tasks ask for GPUs.
    std::int64_t tasks_waiting_for_gpus() const { return tasks_waiting_for_gpus_; }

private:
    using Slot = std::uint32_t;

    struct Row {
        JobId id = 0;
        JobId submission = 0;
        std::size_t owner_hash = 0;    // of the name
        const Job* job = nullptr;      // null while it is packed: see job_of()
        const Entry* entry = nullptr;  // null once the job has finished
        JobId backlog_id = 0;          // 0 unless the job could be in line
        Revision revision = 0;
        int tasks = 0;
        bool is_held = false;
        bool waits_for_gpus = false;
        bool is_in_waiting_order = false;

        Instant opens = Instant::max();  // the job's start time, if that is what it waits for

        // From the last forecast.
        int place = 0;
        int queue_length = 0;
        Instant start = Instant::max();
        Instant likely_start = Instant::max();

        // Why the job waits. It is worked out only for rows that are on some page.
        Wait wait = Wait::none;
        Revision wait_revision = 0;
    };

    void begin_rebuild(const State& state);
    void add_unread_entries(const State& state, std::size_t most);
    void add_row(const State& state, const Row& row, const Entry& entry);
    void follow_all(const State& state, std::vector<JobId> ids);
    void read_row(const State& state, Slot slot, const Job* job, const Entry* entry);
    void count_endings(const Touched& touched);
    void follow(const State& state, JobId id, std::span<Selection* const> selections);
    std::vector<Selection*> filled_selections();
    void take_places(std::span<const QueuePlace> places);
    const Job& job_of(const Row& row) const;
    bool is_picked(const Selection& selection, const Row& row) const;
    QueueRow shown_row(const State& state, Row& row) const;

    std::vector<Row> rows_;
    // By slot. It is apart from the rows, so that a walk through the order stays in the CPU's
    // cache.
    std::vector<bool> is_running_;
    scheduler::PositionTable slots_;   // of the unfinished jobs
    std::vector<Slot> running_order_;  // by id
    std::vector<Slot> waiting_order_;  // may have rows that have since started or finished
    std::map<std::pair<std::string, Reader>, std::weak_ptr<Selection>> selections_;
    std::int64_t tasks_waiting_for_gpus_ = 0;
    Revision revision_ = 1;
    Revision order_revision_ = 0;  // of the last reorder()
    bool is_begun_ = false;
    std::optional<JobId> built_up_to_;  // the last entry that an incomplete index has reached
    mutable Job spare_;                 // stands for one packed job at a time
};

}  // namespace berth::controller
