#include "apps/berth/follow.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "apps/berth/console.h"
#include "apps/berth/tails.h"
#include "base/format.h"
#include "model/repeats.h"
#include "model/wording.h"
#include "os/clock.h"
#include "os/signals.h"

namespace berth::cli {
namespace {

// Files are polled, since NFS reports no changes. A quiet job is looked at less often.
constexpr Millis kBusyPoll{10};
constexpr Millis kQuietPoll{100};
// A restart of the controller is not worth a word unless it takes longer than this.
constexpr Seconds kOutageNotice{3};

class Follower {
public:
    Follower(Cluster& cluster, const Fd& interrupts, const LogStyle& style)
        : tails_(tails_for(cluster, interrupts.get())), style_(style) {}

    // Tasks that start from now on are shown from their first line.
    void note_present() { style_.last_lines.reset(); }

    void take(const JobView& view) {
        const Job& job = view.job;
        if (job.state == JobState::pending && begun_.empty() && view.wait != wait_) {
            wait_ = view.wait;
            remark(formatted("job {} is pending: {}", job.submission, explain_wait(view)));
        }
        if (view.wait == Wait::out_of_contact && !told_of_silence_) {
            told_of_silence_ = true;
            remark(formatted("job {}: {}", job.ref().text(), explanation_of(view.wait)));
        }

        if (job.state == JobState::pending && begun_.contains(job.id)) tell_of_return(view);

        if (logs_so_far(job) && !begun_.contains(job.id)) {
            begun_.insert(job.id);
            if (wait_ != Wait::none && job.attempt.logs)
                remark(formatted("job {} has started", job.ref().text()));
            wait_ = Wait::none;
            tails_->open(job, style_);
        }
        if (job.outcome && !ended_.contains(job.id)) {
            ended_.insert(job.id);
            finish(view, *job.outcome);
        }
    }

    bool copy() const { return tails_->copy(); }
    int exit_code() const { return exit_code_; }

private:
    void tell_of_return(const JobView& view) {
        const Job& job = view.job;
        if (!job.earlier_logs || told_runs_[job.id] == job.run_number()) return;
        told_runs_[job.id] = job.run_number();
        tails_->copy();
        remark(formatted("job {} is back in the queue for run {}", job.ref().text(),
                         job.run_number()));
    }

    void finish(const JobView& view, const Outcome& outcome) {
        const Job& job = view.job;
        tails_->close(job);
        exit_code_ = std::max(exit_code_, exit_code_of(job));
        const bool by_itself = outcome.cause == Cause::exited && outcome.status.signal == 0;
        const bool in_its_log = outcome.cause == Cause::launch_failed && job.attempt.logs;
        if (job.state == JobState::cancelled || (!by_itself && !in_its_log)) {
            print_error(formatted("berth: job {} {}\n", job.ref().text(),
                                  printable(describe_ending(view))));
        }
    }

    std::unique_ptr<Tails> tails_;
    LogStyle style_;
    std::map<JobId, int> told_runs_;
    std::set<JobId> begun_;
    std::set<JobId> ended_;
    Wait wait_ = Wait::none;
    bool told_of_silence_ = false;
    int exit_code_ = 0;
};

// Says once that the cluster is away, if it stays away.
class OutageNotice {
public:
    void update(const JobFeed& feed) {
        if (feed.connected()) {
            *this = {};
        } else if (deadline_.passed() && !given_) {
            given_ = true;
            print_error(formatted("berth: {}\n", printable(feed.outage())));
        }
    }

private:
    Deadline deadline_{kOutageNotice};
    bool given_ = false;
};

void cancel_followed(Cluster& cluster, const JobRef& job) {
    try {
        cluster.act({.verb = Verb::cancel, .filter = {.jobs = {job}}});
    } catch (const Failure& failure) {
        fail(Code::unreachable,
             formatted("job {} may still be running: {}", job.text(), failure.what()),
             formatted("end it with: {}berth cancel {}{}",
                       cluster.site_option().empty() ? "berth up && " : "", job.text(),
                       cluster.site_option()));
    }
    remark(formatted("cancelling job {}; press Ctrl-C again to leave without waiting", job.text()));
}

}  // namespace

void show_logs(Cluster& cluster, const std::vector<JobView>& tasks, const LogStyle& style) {
    const auto tails = tails_for(cluster);
    for (const JobView& task : tasks) {
        tails->open(task.job, style);
        tails->close(task.job);
    }
}

Fd catch_interrupts() { return catch_signals({SIGINT, SIGTERM, SIGPIPE}); }

int follow_job(Cluster& cluster, const JobRef& job, const Fd& interrupts, const LogStyle& style) {
    const auto feed = cluster.watch({job});
    Follower follower(cluster, interrupts, style);
    OutageNotice outage;
    int interrupt = 0;
    for (Millis poll = kBusyPoll;;) {
        if (const int number = interrupts ? next_signal(interrupts) : 0) {
            const bool is_second = interrupt != 0;
            interrupt = number;
            if (is_second) break;
            cancel_followed(cluster, job);
            if (number == SIGPIPE) break;  // nobody is reading any more
        }

        const auto page = feed->next(poll);
        outage.update(*feed);
        if (page) {
            for (const JobView& view : page->jobs) follower.take(view);
            follower.note_present();
            if (!page->more) break;
        }
        poll = follower.copy() ? Millis{0} : std::min(poll + kBusyPoll, kQuietPoll);
    }
    return interrupt == 0 ? follower.exit_code() : 128 + interrupt;
}

}  // namespace berth::cli
