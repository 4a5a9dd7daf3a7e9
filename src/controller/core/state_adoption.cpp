// How an adopted job takes its place in the State.
//
// The task of an array gets its id when it starts. An adopted task has started already, and its
// node knows it by that id. So the ledger's job that has the task, its holder, is divided to suit:
//
//   holder       adopted       afterwards
//   5 [1-3]      8 [1]         5 [2-3], 8 [1]
//   5 [1-3]      5 [3]         5 [3], and [1-2] under a new id
//   9 [2]        7 [2]         7 [2], and no job 9
#include <algorithm>

#include "controller/core/state.h"

namespace berth::controller {

void State::adopt(const JobView& holder, const Job& adopted) {
    reopen(holder);
    last_id_ = std::max(last_id_, adopted.id);
    histories_.erase(adopted.id);
    if (!holder.job.on_node()) divide(holder.job, adopted);

    replace(adopted);
    judge_singleton(entries_.at(*namesakes_of(entry(adopted.submission)).entries.begin()));
}

// Leaves the adopted task alone in a job with the adopted id. No task changes its state.
void State::divide(const Job& holder, const Job& adopted) {
    unindex(holder);

    Job rest = holder;
    rest.tasks = holder.tasks.without(adopted.tasks);
    if (!rest.tasks.empty()) {
        if (rest.id == adopted.id) rest.id = ++last_id_;
        put_back(rest);
        ledger_.put(rest);
        finished_tasks_.note(rest);
    } else if (holder.id != adopted.id) {
        ledger_.forget_job(holder.id);
    }

    Job task = holder;
    task.id = adopted.id;
    task.tasks = adopted.tasks;
    put_back(task);
    // As in revive(), a finished task is in memory for a moment, to be taken out of the counts.
    jobs_.put(task);
}

// Takes a job that is pending or finished out of the counts and the indexes.
void State::unindex(const Job& job) {
    Entry& entry = entries_.at(job.submission);
    count(entry, job, -1);
    for (IdSet* ids :
         {&entry.unfinished, &entry.startable, &entry.going_first, &entry.with_own_request})
        ids->erase(job.id);
    hopeless_.erase(job.id);
    touched_.note_job(job.id);
    jobs_.erase(job.id);
}

void State::put_back(const Job& piece) {
    if (piece.finished()) {
        count(entries_.at(piece.submission), piece, 1);
    } else {
        index(piece);
    }
}

}  // namespace berth::controller
