// The controller's memory: the nodes, the unfinished jobs, and indexes over them. Finished jobs
// live only in the ledger.
//
// The events in controller.h read this freely, but change it only through the methods below. Each
// method keeps the ledger, the indexes and the schedule in step, and check_invariants() proves it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/core/effects.h"
#include "controller/core/entry.h"
#include "controller/core/finished_tasks.h"
#include "controller/core/job_table.h"
#include "controller/core/schedule.h"
#include "controller/core/touched.h"
#include "model/controller_info.h"
#include "model/ledger.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

// The fault of a GPU that a node once had and no longer lists.
constexpr std::string_view kMissingGpu = "it is missing";

// A mistake in berth, and never a refusal.
struct BrokenInvariant : std::logic_error {
    using std::logic_error::logic_error;
};

// What the controller has done about a stray, which is an attempt that a node has and that the
// ledger does not. The node takes no jobs while it has any.
enum class Stray : std::uint8_t {
    record_asked_for,  // the attempt may be adopted: see adoption.h
    told_to_stop,
};

// For a node and a stray of which it has no record, the keepers that it has named: see adoption.h.
using RecordWaits = std::map<std::pair<std::string, AttemptId>, Strings>;

class State {
public:
    static constexpr std::size_t kLongQueue = 1000;

    // Reads the unfinished jobs back from the ledger. Past `long_queue` entries, the submissions of
    // those that wait are packed.
    State(Site site, Ledger& ledger, uid_t owner, std::size_t long_queue = kLongQueue);
    State(const State&) = delete;
    State& operator=(const State&) = delete;

    // Throws BrokenInvariant. It takes time in proportion to the queue, so it is for tests.
    void check_invariants() const;

    const Site& site() const { return site_; }
    Ledger& ledger() { return ledger_; }
    // The user that the daemons run as. Root serves everyone, and anyone else only themselves.
    uid_t owner() const { return owner_; }
    Schedule& schedule() { return schedule_; }
    const Schedule& schedule() const { return schedule_; }

    // Reading jobs.
    JobId last_id() const { return last_id_; }
    const JobTable& jobs() const { return jobs_; }
    const Job& job(JobId id) const { return jobs_.at(id); }
    const std::map<JobId, Entry>& entries() const { return entries_; }
    const Entry& entry(JobId submission) const { return entries_.at(submission); }
    const std::set<JobId>& on_nodes() const { return on_nodes_; }
    // The running jobs that are being preempted, and are within their grace.
    const std::set<JobId>& giving_way() const { return giving_way_; }
    // The running jobs that have been warned for being idle.
    const std::set<JobId>& idle_jobs() const { return idle_jobs_; }
    // The request that the job's present attempt runs under.
    const Submission& submission_of(const Job& job) const;
    const JobSpec& spec_of(const Job& job) const { return submission_of(job).spec; }
    const User& owner_of(const Job& job) const;
    // The unfinished jobs that `ref` means, in order of id. A large array does not slow it.
    std::vector<JobId> jobs_named(const JobRef& ref) const;
    // Visits each finished job of the submission `ref.id` that has any of the named tasks.
    void each_finished(const JobRef& ref, const FinishedTasks::Visit& visit);
    // Whether `ref` means any job, finished or not.
    bool knows(const JobRef& ref);
    // The submission, whether or not it has finished; null if there is none with this id.
    std::shared_ptr<const Submission> find_submission(JobId id);
    JobView view(const Job& job) const;
    Wait wait_of(const Job& job, const Entry& entry) const;
    int tasks_to_start(const Entry& entry) const;
    // The same for a pending job with a request of its own, which the entry's count leaves out.
    int tasks_to_start(const Job& job) const;
    // The job, and the one task of it, that is to start next under this backlog_id_of(). Empty if
    // none may start now.
    std::optional<std::pair<JobId, IndexSet>> next_task(JobId backlog_id) const;
    // About how many bytes the user's entries and jobs take.
    std::size_t weight_of(uid_t user) const;
    // The users who have unfinished jobs.
    std::set<uid_t> owners() const;
    const std::set<JobId>& entries_naming_reservations() const { return naming_reservations_; }
    // The same for one unfinished job, beyond what its submission's weight allows for.
    static std::size_t weight_of(const Job& job);

    // Reading dependencies.
    std::set<JobId> jobs_depended_on() const;
    bool is_depended_on(JobId submission) const { return counts_by_target_.contains(submission); }
    // The lowest id among the entries that wait for a submission with a higher id than their own.
    std::optional<JobId> first_to_wait_for_a_later_job() const;
    // The owner's entries with this name.
    const IdSet& namesakes(uid_t owner, const std::string& name) const;

    // Changing submissions.
    // Queues a submission, whose id is one past last_id() unless it is being adopted.
    void add(const std::shared_ptr<const Submission>& submission, const Payload& payload,
             std::string_view key);
    // Replaces a submission that has unfinished jobs.
    void amend(std::shared_ptr<const Submission> submission);
    // Puts a requeued job behind all that wait now, unless its array has tasks waiting too.
    void send_to_back(JobId submission);
    // Restarts the age of an entry that was held back and has become ready.
    void update_eligibility(JobId submission, Instant now);
    // Packs the submission if the queue is long. Invalidates every reference to the unpacked one.
    void pack(JobId submission);
    // Call it between events. Invalidates every reference to a pending job: see JobTable.
    void drop_unpacked_jobs() { jobs_.drop_unpacked(); }

    // Changing jobs.
    // The one way in which a job comes to be, or changes durably.
    void save(const Job& job);
    // Gives some of a pending job's tasks a job of their own, which the caller changes and saves.
    Job split(const Job& job, const IndexSet& tasks);
    // The same for many sets of its tasks, which do not overlap, at about the cost of one.
    std::vector<Job> split(const Job& job, const std::vector<IndexSet>& parts);
    // Brings back a finished job, as one copy of `pending` for each of `parts` of its tasks.
    // Returns what stays finished, if any task does.
    std::optional<Job> revive(const JobView& finished, const Job& pending,
                              const std::vector<IndexSet>& parts);
    // Puts a running job, which the ledger did not start, in the place of its task in `holder`. The
    // id must be the holder's or be unused. It sends no mail, since the job's start is old news.
    void adopt(const JobView& holder, const Job& adopted);
    void note_task_start(JobId submission, Instant now);
    // These two change memory alone, since a node repeats such news whenever it connects.
    void note_usage(JobId id, std::size_t part, const Report& report, Instant now);
    void note_script_start(JobId id, const Report& report);
    // Likewise, for a part other than the script's. The next save() of the job stores it.
    void note_part_ready(JobId id, std::size_t part);
    // Changes a job whose attempt is ending, in a way that no index goes by. save() would copy and
    // store all the job's parts for each of them. This leaves that to store_changed_parts(), which
    // must be called before the next commit.
    void change_parts(JobId id, const std::function<void(Job&)>& change);
    void store_changed_parts();
    bool has_changed_parts() const { return !with_changed_parts_.empty(); }

    // Work that is due, for dispatch().
    std::optional<Instant> next_start_time() const;
    void open_start_times(Instant now);
    std::optional<Instant> next_latest_start() const;
    // An entry whose waiting jobs can no longer end by their deadline. Each is returned once.
    std::optional<JobId> take_entry_past_latest_start(Instant now);
    // The jobs that have tasks to be cancelled, since their dependencies can never be met.
    bool has_hopeless() const { return !hopeless_.empty(); }
    JobId first_hopeless() const { return *hopeless_.begin(); }
    // Whether anything has happened that could make an idle job's GPUs wanted.
    bool has_idle_news() const { return has_idle_news_; }
    void set_idle_news(bool has_news) { has_idle_news_ = has_news; }

    // Nodes, in state_nodes.cpp.
    const std::vector<Node>& nodes() const { return nodes_; }
    const Node* find_node(std::string_view name) const;
    // The identity of the node's spool; null unless the node is online.
    const std::string* spool_of(const std::string& node) const;
    void save(const Node& node);
    void forget_node(const std::string& name);
    // The node keeps its key, its hardware and its drain.
    void rename_node(const std::string& old_name, const std::string& name);
    const std::set<std::string>& nodes_to_reboot() const { return nodes_to_reboot_; }
    void set_online(const std::string& node, const std::string& spool);
    void set_offline(const std::string& node);
    // For a node that has been silent for the site's contact_timeout.
    void note_lost(const std::string& node);
    void set_hardware(const std::string& node, Hardware hardware);
    const std::map<AttemptId, Stray>& strays_on(const std::string& node) const;
    void set_stray(const std::string& node, AttemptId attempt, Stray stray);
    void remove_stray(const std::string& node, AttemptId attempt);
    RecordWaits& record_waits() { return record_waits_; }
    void set_site(Site site);
    void set_queue_state(const std::string& name, QueueState state, const std::string& reason);
    const Strings& barred_addresses() const { return commitments_.barred_addresses; }
    void set_barred_addresses(Strings addresses);

    // The controllers that share this state; none if it is on this host alone. They are not stored.
    const std::vector<ControllerInfo>& controllers() const { return controllers_; }
    void set_controllers(std::vector<ControllerInfo> controllers);
    std::int64_t epoch() const { return commitments_.epoch; }

    const std::vector<Restoration>& restorations() const { return commitments_.restorations; }
    const BackupStatus& backup_status() const { return commitments_.backups; }
    void set_backup_status(BackupStatus status);

    const std::vector<NodeReservation>& reservations() const { return commitments_.reservations; }
    void save(std::vector<NodeReservation> reservations);
    // Stores the schedule's firm bookings if they have changed, so that a restart keeps them.
    void save_firm_bookings();

    // The clock, in state_clock.cpp.
    // Call it before each event. Returns by how much the date has been stepped, if it has.
    std::optional<Millis> follow_clock(const ClockMark& mark, Instant now);
    // Call it before each commit. A new boot is not worth a commit of its own.
    void store_clock();
    // Whether some waiting jobs' ages are still off by a step of the date.
    bool has_ages_to_shift() const { return !commitments_.age_shifts.empty(); }
    void shift_some_ages();

    // Events, in state_events.cpp. Each is dated by the latest call of follow_clock().
    void record(Event event);
    void count_failure() { ++counts_of_events_.failed; }
    void count_failed_launch(const std::string& node) { ++failed_launches_[node]; }
    const EventCounts& counts_of_events() const { return counts_of_events_; }
    std::int64_t failed_launches_on(const std::string& node) const;
    // `by` is empty if berth does it.
    void drain(const std::string& name, const std::string& reason, const std::string& by);
    const std::string& notice() const { return commitments_.notice; }
    void set_notice(std::string text);

    // What running jobs have used so far. No index depends on these.
    std::map<JobId, History>& histories() { return histories_; }

    // Effects.
    void send(const std::string& node, Order order);
    void drop_orders_for(const std::string& node);
    void audit(std::string line) { effects_.audit.push_back(std::move(line)); }
    void mail(Mail mail) { effects_.mails.push_back(std::move(mail)); }
    void notify(const Notification& notification);
    // Tells the job's watchers how it stands now.
    void announce(const Job& job);
    // Tells the entry's watchers why it waits, if the reason has changed.
    void announce_wait(JobId submission);
    // Only the jobs that pass this test are announced. At first, all do.
    void watch_only(std::function<bool(const Job&)> test) { is_watched_ = std::move(test); }
    Touched take_touched() { return std::exchange(touched_, {.is_everything = false}); }
    const Effects& effects() const { return effects_; }
    Effects take_effects() { return std::exchange(effects_, {}); }

private:
    // An owner and a job name.
    using NameKey = std::pair<uid_t, std::string>;
    struct Namesakes {
        IdSet entries;
        int running = 0;  // the tasks of those entries
    };

    void read_unfinished();
    void enter(std::shared_ptr<const Submission> submission);
    void replace_submission(Entry& entry, std::shared_ptr<const Submission> submission);
    void set_eligible(Entry& entry, Instant since);
    void index(const Job& job);
    void unindex(const Job& job);
    void reopen(const JobView& finished);
    void divide(const Job& holder, const Job& adopted);
    void put_back(const Job& piece);
    TaskStatus replace(const Job& job);
    void count(Entry& entry, const Job& job, int sign);
    void update_startable(Entry& entry, const Job& job);
    std::vector<Job> cut(Job& job, const std::vector<IndexSet>& parts);
    void count_from_ledger(Entry& entry);
    void update_readiness(Entry& entry);
    void set_opening(Entry& entry, std::optional<Instant> at);
    void set_latest_start(Entry& entry, std::optional<Instant> at);
    void close(Entry& entry);

    // state_dependencies.cpp
    void start_waiting(Entry& entry);
    void stop_waiting(Entry& entry);
    void leave_counts(JobId id, const DependencyProgress& progress);
    void drop_unused_counts(const DependencyProgress& progress);
    TargetCount& count_for(const Condition& condition);
    std::optional<Tally> ready_tally_of(JobId submission);
    TargetCount count_so_far(const Condition& condition);
    void tell_dependents(const Job& job, const TaskStatus& before);
    void judge_again(Waiter waiter, const IndexSet& changed_tasks);
    void judge_singleton(Entry& entry);
    void reconsider(Entry& entry, bool every_job);
    Truth judge(const Entry& entry, const DependencyProgress::Leaf& leaf) const;
    Namesakes& namesakes_of(const Entry& entry);
    void join_namesakes(const Entry& entry);
    void leave_namesakes(const Entry& entry);

    // state_nodes.cpp
    Node& node_named(std::string_view name);
    void update_strays(Node& node);
    void settle_nodes();
    void index_nodes();
    void apply_queue_overrides();

    // state_events.cpp
    Instant present_date() const;
    void record_health(Node& node, const Hardware& present);

    // state_clock.cpp
    void shift_attempts(Millis step);
    void shift_pauses(Millis step);
    Millis age_shift_due_to(JobId submission) const;
    void restart_delays();

    // invariants.cpp
    void check_job(const Job& job) const;
    void check_entry(const Entry& entry) const;
    void check_dependency(const Entry& entry) const;
    void check_counts() const;
    void check_indexes() const;
    void check_nodes() const;
    void check_held_gpus() const;

    Site site_;
    Ledger& ledger_;
    uid_t owner_;
    std::size_t long_queue_;
    Effects effects_;
    Touched touched_;
    std::function<bool(const Job&)> is_watched_ = [](const Job&) { return true; };

    std::vector<Node> nodes_;
    std::map<std::string, std::size_t, std::less<>> node_positions_;
    std::map<std::string, std::string> spools_;                 // by node
    std::map<std::string, std::map<AttemptId, Stray>> strays_;  // by node
    RecordWaits record_waits_;
    std::set<std::string> nodes_to_reboot_;
    std::vector<ControllerInfo> controllers_;
    Commitments commitments_;
    bool is_clock_stored_ = true;
    Instant latest_date_ = Instant::max();  // that follow_clock() has been given
    EventCounts counts_of_events_;
    std::map<std::string, std::int64_t> failed_launches_;  // by node

    JobId last_id_ = 0;
    JobTable jobs_;
    std::map<JobId, Entry> entries_;
    std::map<JobId, History> histories_;

    std::set<JobId> on_nodes_;
    std::set<JobId> giving_way_;
    std::set<JobId> idle_jobs_;
    std::set<JobId> with_changed_parts_;
    std::set<std::pair<Instant, JobId>> start_times_;    // the entries that are too early
    std::set<std::pair<Instant, JobId>> latest_starts_;  // of the entries with a deadline
    std::set<std::pair<Instant, JobId>> pauses_;         // of the jobs that wait for a retry
    std::set<JobId> hopeless_;
    std::map<TargetCount::Key, TargetCount> counts_;
    std::map<JobId, TaskIndex<TargetCount*>> counts_by_target_;
    std::set<JobId> waiting_for_later_;  // the entries that wait for one with a higher id
    FinishedTasks finished_tasks_;
    std::map<NameKey, Namesakes> namesakes_;
    std::set<JobId> naming_reservations_;  // entries
    std::map<uid_t, std::size_t> weights_;
    std::unordered_map<uid_t, DeltaEncoder> encoders_;  // of the packed submissions, by owner
    bool has_idle_news_ = false;

    Schedule schedule_;
};

}  // namespace berth::controller
