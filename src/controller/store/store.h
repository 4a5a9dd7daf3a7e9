// The ledger, in SQLite. Writes gather in one transaction until commit() syncs them together.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/error.h"
#include "controller/store/database.h"
#include "model/ledger.h"
#include "os/fd.h"

namespace berth {

class Store : public Ledger {
public:
    // Creates or migrates the state in `path`, and keeps every other process out of it.
    // With the path of a CommitMark, it refuses a state that has lost commits, and watches its
    // files.
    // On shared storage, `confirm_lead` must return only while this controller still leads.
    explicit Store(const std::string& path, std::string mark = {},
                   std::function<void()> confirm_lead = {});

    bool has_changes() const { return database_.in_transaction() || failure_; }
    // How many writes have been tried, so that a caller can tell whether an event wrote.
    std::uint64_t write_count() const { return write_count_; }
    // Fails if any write since the last commit did, and then only roll_back() helps.
    void commit();
    // Fails if the files have been damaged, since there is then no commit to go back to.
    void roll_back();
    // Writes the files again if they have been removed or replaced, and fails if they have been cut
    // short. commit() does this too.
    void keep_on_disk();
    // Reads the whole database.
    bool is_sound();
    std::int64_t commit_count();
    void set_commit_count(std::int64_t count);
    // Writes a copy of what has been committed. There must be no changes.
    void snapshot(const std::string& path);
    // The same, a piece at a time. The copy has whatever is committed before it is complete.
    std::shared_ptr<DatabaseCopy> begin_snapshot(const std::string& path);

    // The name under which the uid last submitted a job that is still stored.
    std::optional<std::string> owner_name(uid_t uid);

    // Removes a batch of the submissions after `after` whose jobs all finished before `before`,
    // except those with a job that is `needed`. Returns the `after` for the next batch, or 0 at the
    // end.
    JobId forget_finished(Instant before, JobId after, const std::set<JobId>& needed);

    // Removes a batch of the oldest events, if they are from before then. Returns whether it did.
    bool forget_events(Instant before);

    // The notifications that wait to be delivered, in store_notifications.cpp. Their ids rise.
    std::map<std::int64_t, uid_t> notification_owners(std::int64_t after);
    std::optional<Notification> notification(std::int64_t id);
    void put(std::int64_t id, const Notification& notification);
    void forget_notification(std::int64_t id);

    void add(const Submission& submission, const Payload& payload, std::string_view key) override;
    void amend(const Submission& submission) override;
    void keep_for_finished_tasks(const Submission& request) override;
    void put(const Job& job) override;
    void put(const Node& node) override;
    void put(const Commitments& commitments) override;
    void put(const DecayedUsage& decayed) override;
    void add(const Charge& charge) override;
    void put(const std::vector<Token>& tokens) override;
    void put(JobId job, const History& history) override;
    void put(JobId job, int attempt, const StepRecord& step) override;
    void add(const Event& event) override;
    void add(const Notification& notification) override;
    void forget_job(JobId id) override;
    void forget_node(const std::string& name) override;
    void skip_ids(JobId count) override;

    JobId last_id() override;
    std::vector<Node> nodes() override;
    Commitments commitments() override;
    std::vector<DecayedUsage> decayed_usage() override;
    std::vector<Charge> charges(Instant since, Instant until) override;
    Instant each_charge(Instant since, Instant until, int enough,
                        const std::function<void(const Charge&)>& visit) override;
    std::vector<Token> tokens() override;
    std::optional<Token> token(std::string_view digest) override;
    History history(JobId job) override;
    std::vector<StepRecord> steps(JobId job, int attempt, int first, int most) override;
    EventPage events(const EventFilter& filter, std::int64_t after) override;
    EventPage earlier_events(const EventFilter& filter, std::int64_t after,
                             std::int64_t before) override;
    Payload payload(JobId submission) override;
    std::optional<JobId> submitted_with(uid_t owner, std::string_view key) override;
    std::vector<JobId> named(uid_t owner, std::string_view name, Instant since) override;
    void each_unfinished(const std::function<void(const JobView&)>& visit) override;
    std::vector<Ending> endings(Instant since, const Ending& before, int most) override;
    std::optional<JobView> job(JobId id) override;
    FinishedBatch finished_jobs(Instant since, const Ending& before, const Strings& hints) override;
    TaskBatch single_tasks(JobId submission, IndexRange tasks, Instant since, int most) override;
    std::vector<JobView> undivided_jobs(JobId submission) override;
    std::vector<JobView> family(JobId id) override;

private:
    struct FileStatus {
        std::uint64_t inode = 0;  // 0 if there is no such file
        std::int64_t size = 0;
    };
    struct Files {
        FileStatus database;
        FileStatus wal;
    };

    // store_files.cpp
    void set_up_connection();
    void lock_wal();
    void refuse_if_behind_mark();
    Files present_files() const;
    void refuse_if_cut_short();
    void write_files_again();
    [[noreturn]] void give_up(std::string message);

    void write(std::string_view sql, const std::vector<Database::Value>& parameters);
    // An array's generation is the number of its requests that have been replaced.
    std::int64_t generation_of(JobId submission);
    // By submission and generation; null for the present one.
    using EarlierRequests =
        std::map<std::pair<JobId, std::int64_t>, std::shared_ptr<const Submission>>;
    void add_earlier_request(Job& job, std::int64_t generation, EarlierRequests& known);
    std::int64_t intern(std::string_view bytes);
    void each_view(std::string_view condition, const std::vector<Database::Value>& parameters,
                   const std::function<void(JobView)>& visit);
    std::vector<JobView> views(std::string_view condition,
                               const std::vector<Database::Value>& parameters);

    // store_events.cpp. The matching events with a serial from `first` to `last`, up to a page of
    // them. `order` is ASC or DESC.
    std::vector<Event> matching_events(const EventFilter& filter, std::int64_t first,
                                       std::int64_t last, std::string_view order);

    Fd wal_lock_;  // closed after the database
    Database database_;
    std::string mark_;
    std::function<void()> confirm_lead_;
    Files files_;  // as of the last commit
    std::optional<Error> damage_;
    std::optional<Error> failure_;
    std::uint64_t write_count_ = 0;
    bool has_orphans_ = false;  // there may be blobs that no submission refers to
    // Empty until a token is looked up, and again whenever the table may have changed.
    std::optional<std::map<std::string, Token, std::less<>>> tokens_by_digest_;
};

}  // namespace berth
