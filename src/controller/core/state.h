// The controller's memory: the nodes, the unfinished jobs, and indexes over them.
// Finished jobs live only in the ledger. controller.h has the events that change all this.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "controller/core/packed_submission.h"
#include "controller/core/schedule.h"
#include "model/ledger.h"
#include "model/site.h"
#include "protocol/messages/orders.h"

namespace berth::controller {

constexpr std::string_view kMissingGpu = "it is missing";

// What is worth storing of a node's hardware.
Hardware lasting_part(Hardware hardware);

// For Job::own_submission, and back.
std::shared_ptr<const Submission> own_part(const Submission& submission);
JobView with_own_submission(JobView view);

// Tasks, counted by how far they have come.
struct Tally {
    int total = 0;
    int started = 0;
    int running = 0;
    int succeeded = 0;
    int failed = 0;
    int ended = 0;
    int held = 0;

    // Adds `tasks` tasks, which may be negative, in the job's state.
    void count(const Job& job, int tasks);
};

struct Progress {
    const Condition* condition = nullptr;
    Tally tally;  // of the tasks that the condition names
    Truth verdict = Truth::undecided;
    Instant latest_start;
    // Under a pairwise condition: the waiting array's tasks, and those whose partners it lacks.
    const IndexSet* own_tasks = nullptr;
    IndexSet unpaired;
};

// A submission that has unfinished jobs.
struct Entry {
    PackedSubmission submission;
    Tally tally;
    std::set<JobId> unfinished;
    std::set<JobId> startable;                      // pending and not held
    std::vector<Progress> progress;                 // towards each condition of its dependency
    std::shared_ptr<const Submission> progress_of;  // the copy that `progress` points into
    Truth dependency = Truth::yes;
    std::optional<Instant> opens_at;  // its start time, or the end of a condition's delay
    bool too_early = false;
    bool is_ready = false;       // only resources and limits hold it back
    bool was_kept_back = false;  // so its age starts when it is next ready
    Instant last_start;          // of a task, from which the rest count their age
    Wait announced = Wait::priority;

    JobId id() const { return submission.outline().brief.id; }
    bool is_plain() const { return submission.outline().is_plain; }
    const JobSpec& spec() const { return submission->spec; }
    int waiting_tasks() const { return tally.total - tally.running - tally.ended - tally.held; }
    bool at_array_limit() const {
        return tally.running > 0 && spec().array_limit > 0 && tally.running >= spec().array_limit;
    }
    // Those of the job's tasks that no pairwise condition holds back; empty if there are none.
    std::optional<IndexSet> free_tasks(const Job& job) const;
};

// A piece of mail that is due.
struct Mail {
    enum class Occasion : std::uint8_t { began, ended, requeued, idle };

    Occasion occasion = Occasion::began;
    JobView view;
    std::optional<Tally> array;  // if it is about the array as a whole
};

// What events have caused. None of it may leave before the ledger's writes are durable.
struct Effects {
    std::vector<std::pair<std::string, Order>> orders;  // by node
    std::vector<JobView> changes;                       // of the jobs that are watched
    Strings audit;
    std::vector<Mail> mails;
};

struct State {
    // Reads the unfinished jobs back from the ledger.
    State(Site declared, Ledger& durable, uid_t runs_as, std::size_t packs_past = 5000);

    Site site;
    Ledger& ledger;
    uid_t owner;              // root serves everyone, and anyone else only themselves
    std::size_t short_queue;  // past so many entries, those that wait are folded
    Effects effects;
    std::function<bool(const Job&)> is_watched = [](const Job&) { return true; };

    std::vector<Node> nodes;
    std::map<std::string, std::string> spools;          // each online node's, by name
    std::map<std::string, std::set<AttemptId>> strays;  // by node
    JobId last_id = 0;
    std::map<JobId, Job> jobs;
    std::map<JobId, Entry> entries;

    std::set<JobId> on_nodes;                         // jobs
    std::set<JobId> giving_way;                       // jobs within their grace
    std::set<JobId> idle_jobs;                        // that have been warned
    std::set<std::pair<Instant, JobId>> start_times;  // entries that are too early
    std::set<JobId> hopeless;  // entries that are to be cancelled, since they can never start
    std::set<std::pair<JobId, JobId>> dependents;  // (the entry waited for, the one waiting)
    std::map<std::pair<uid_t, std::string>, std::set<JobId>> namesakes;
    std::map<uid_t, std::size_t> weights;  // of each user's entries
    std::map<JobId, History> histories;    // of running jobs
    bool has_idle_news = false;

    Commitments commitments;
    Schedule schedule;

    // Opens an entry. Its jobs follow through save().
    void enter(std::shared_ptr<const Submission> submission);
    // Replaces an open entry's submission.
    void amend(std::shared_ptr<const Submission> submission);
    // The same, in memory only, and for a change that no index goes by.
    void keep(Entry& entry, std::shared_ptr<const Submission> submission);
    // Puts a requeued job behind all that wait now, unless its array has tasks waiting too.
    void send_to_back(JobId submission);
    // Brings back some or all tasks of a finished job, as `pending`.
    void revive(const JobView& finished, Job pending);
    // The one way in which a job comes to be or changes.
    void save(const Job& job);
    void save(const Node& node);
    // Makes the list of nodes those that the site declares and those that have joined.
    void settle_nodes();
    // Gives some of a pending job's tasks a job of their own, which the caller changes and saves.
    Job split(const Job& job, const IndexSet& tasks);
    // Call it when a node may have come to take jobs, or ceased to.
    void refresh(const std::string& node);
    // Only when nothing refers to its submission without owning it.
    void pack(Entry& entry) const;
    void update_readiness(Entry& entry);
    int tasks_to_start(const Entry& entry) const;
    void set_opening(Entry& entry, std::optional<Instant> at);
    // The job, and the one task of it, that the entry is to start next.
    std::optional<std::pair<JobId, IndexSet>> next_task(const Entry& entry) const;

    void announce(const Job& job);
    JobView view(const Job& job) const;
    Wait wait_of(const Job& job, const Entry& entry) const;
    const JobSpec& spec_of(const Job& job) const {
        return job.attempt.own_submission ? job.attempt.own_submission->spec
                                          : entries.at(job.submission).spec();
    }
    Node* find_node(std::string_view name);
    const Node* find_node(std::string_view name) const;

private:
    void index(const Job& job);
    void count_from_ledger(Entry& entry);
    void join_namesakes(const Submission& submission);
    void leave_namesakes(const Submission& submission);
    void close(Entry& entry);
};

}  // namespace berth::controller
