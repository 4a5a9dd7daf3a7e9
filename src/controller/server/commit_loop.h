// Runs events on the controller's State, and lets nothing that follows from them leave before it is
// on disk.
//
//   run(event), run(event), ...   change the State, write to the store, gather effects and replies
//   commit_now()                  schedule, commit and sync; only then send orders, replies, mail
//
// The commit is posted behind the events that are already waiting, so events that arrive together
// share one scheduling pass and one sync. A commit that nobody waits for, such as that of a job's
// end with no other job to start, is put off for a few milliseconds, to share the next one's sync.
//
// If the commit fails, or an event breaks off half way, memory is ahead of the disk. The loop then
// rolls the store back and reads the State again, as after a crash. Nobody has been told anything
// that is lost, and agents and commands repeat what they said when they connect again. If even the
// rollback fails, no further event runs, and the next commit_now() throws and so ends the daemon.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "controller/core/state.h"
#include "controller/server/controller_host.h"
#include "protocol/loop/task_loop.h"

namespace berth::controller {

class CommitLoop {
public:
    struct Options {
        std::size_t long_queue = State::kLongQueue;
        // For tests: check the State's invariants after every event, while it has at most so many
        // jobs.
        std::size_t checks_up_to = 0;
    };

    struct Handlers {
        std::function<bool(const Job& job)> is_watched;
        // These two are called after each commit.
        std::function<void(Orders orders)> send_orders;
        std::function<void(const std::vector<JobView>& changes)> send_changes;
        // The State is a new one. Every connection that has told the old one anything must be
        // closed.
        std::function<void()> on_rollback;
        // A commit has added notifications to the store.
        std::function<void()> on_notifications;
    };

    CommitLoop(ControllerHost& host, TaskLoop& loop, Options options, Handlers handlers);

    // A rollback invalidates this.
    State& state() { return *state_; }
    int rollbacks() const { return rollbacks_; }

    // Every use of the State that may change it goes through here. Returns the event's error, if it
    // was refused or broke off.
    std::optional<Error> run(const std::function<void()>& event);

    // The same, for an event that nobody has asked for, whose error can only be logged.
    void run_and_log(const std::function<void()>& event);

    void reply_after_commit(const LinkPtr& link, std::string reply);
    // Sends the reply at once, unless something that it may follow from has yet to be committed.
    void reply_when_safe(const LinkPtr& link, std::string reply);

    bool has_reply_for(const LinkPtr& link) const;

    void commit_soon();
    void commit_now();

private:
    struct PendingReplies {
        LinkPtr link;
        Strings replies;  // encoded
    };

    std::unique_ptr<State> take_up_state();
    std::unique_ptr<State> read_state();
    void follow_clock();
    void check_invariants() const;
    bool has_uncommitted_work();
    enum class Haste : std::uint8_t { at_once, if_awaited };
    void schedule_and_commit(Haste haste);
    bool is_commit_awaited() const;
    void put_commit_off();
    void commit_as_leader();
    void send_effects();
    void roll_back(const std::exception& problem);
    void set_alarm();
    void give_back_memory();

    ControllerHost& host_;
    TaskLoop& loop_;
    Options options_;
    Handlers handlers_;
    std::unique_ptr<State> state_;

    std::vector<PendingReplies> pending_;
    std::size_t most_jobs_held_ = 0;  // since memory was last given back
    int rollbacks_ = 0;
    std::optional<Error> failed_rollback_;
    bool is_commit_posted_ = false;
    bool is_commit_put_off_ = false;
    bool is_alarm_set_ = false;
};

}  // namespace berth::controller
