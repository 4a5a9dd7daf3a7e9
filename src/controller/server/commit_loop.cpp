#include "controller/server/commit_loop.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "controller/core/controller.h"
#include "os/log.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// Start times are by the wall clock, which may jump, so an alarm is never set further off than
// this.
constexpr Millis kLongestAlarm{1000};
constexpr Millis kUnawaitedCommitDelay{10};

// Such a failure can come at any point of an event. Every other is a refusal, which an event makes
// before it changes anything.
bool is_system_fault(Code code) {
    return code == Code::internal || code == Code::system || code == Code::disk_full ||
           code == Code::bad_state;
}

}  // namespace

CommitLoop::CommitLoop(ControllerHost& host, TaskLoop& loop, Options options, Handlers handlers)
    : host_(host),
      loop_(loop),
      options_(options),
      handlers_(std::move(handlers)),
      state_(take_up_state()) {
    commit_soon();
}

// A new leader's epoch is on disk before any agent hears of it.
std::unique_ptr<State> CommitLoop::take_up_state() {
    if (host_.leadership() != nullptr) {
        Commitments commitments = host_.store().commitments();
        ++commitments.epoch;
        host_.store().put(commitments);
        commit_as_leader();
    }
    return read_state();
}

std::unique_ptr<State> CommitLoop::read_state() {
    auto state = std::make_unique<State>(host_.stored_site(), host_.store(), host_.owner(),
                                         options_.long_queue);
    state->watch_only(handlers_.is_watched);
    return state;
}

std::optional<Error> CommitLoop::run(const std::function<void()>& event) {
    if (failed_rollback_) return failed_rollback_;

    std::optional<Error> error;
    try {
        follow_clock();
        const auto writes_before = host_.store().write_count();
        try {
            event();
        } catch (const Failure& failure) {
            const bool has_written = host_.store().write_count() != writes_before;
            if (has_written && is_system_fault(failure.error().code)) throw;
            error = failure.error();
        }
        check_invariants();
        state_->drop_unpacked_jobs();
    } catch (const std::exception& problem) {
        roll_back(problem);
        return error_of(problem);
    }

    if (has_uncommitted_work()) commit_soon();
    return error;
}

void CommitLoop::run_and_log(const std::function<void()>& event) {
    const int rollbacks_before = rollbacks_;
    const auto error = run(event);
    // A rollback has logged its own cause.
    if (error && rollbacks_ == rollbacks_before) log_warning(printable(error->message));
}

void CommitLoop::follow_clock() {
    const Clock& clock = loop_.clock();
    const Instant now = clock.now();
    const auto step =
        state_->follow_clock({.boot_id = clock.boot_id(), .booted = now - clock.since_boot()}, now);
    if (!step) return;
    log_warning(formatted("the date was set {} by {}; durations and bills leave that out",
                          *step > Millis{0} ? "forward" : "back",
                          format_duration(std::chrono::round<Seconds>(std::chrono::abs(*step)))));
}

void CommitLoop::check_invariants() const {
    if (options_.checks_up_to > 0 && state_->jobs().size() <= options_.checks_up_to)
        state_->check_invariants();
}

bool CommitLoop::has_uncommitted_work() {
    return host_.store().has_changes() || !state_->effects().empty() || has_work(*state_);
}

void CommitLoop::reply_after_commit(const LinkPtr& link, std::string reply) {
    if (pending_.empty() || pending_.back().link != link) pending_.push_back({link});
    pending_.back().replies.push_back(std::move(reply));
    commit_soon();
}

void CommitLoop::reply_when_safe(const LinkPtr& link, std::string reply) {
    // Nor may a reply overtake an earlier one.
    if (host_.store().has_changes() || !pending_.empty()) {
        reply_after_commit(link, std::move(reply));
    } else {
        // A deposed leader's answer may be out of date.
        host_.confirm_lead();
        link->send(reply);
    }
}

bool CommitLoop::has_reply_for(const LinkPtr& link) const {
    return std::ranges::find(pending_, link, &PendingReplies::link) != pending_.end();
}

void CommitLoop::commit_soon() {
    if (is_commit_posted_) return;
    is_commit_posted_ = true;
    loop_.post([this] { schedule_and_commit(Haste::if_awaited); });
}

void CommitLoop::commit_now() { schedule_and_commit(Haste::at_once); }

// A Forget only lets an agent remove a claim, which holds nothing up.
bool CommitLoop::is_commit_awaited() const {
    const Effects& effects = state_->effects();
    const auto is_forget = [](const auto& one) {
        return std::holds_alternative<Forget>(one.second);
    };
    return !pending_.empty() || !std::ranges::all_of(effects.orders, is_forget) ||
           !effects.changes.empty() || !effects.audit.empty() || !effects.mails.empty() ||
           effects.has_notifications || has_work(*state_);
}

void CommitLoop::put_commit_off() {
    if (is_commit_put_off_) return;
    is_commit_put_off_ = true;
    loop_.after(kUnawaitedCommitDelay, [this] {
        is_commit_put_off_ = false;
        if (has_uncommitted_work()) commit_now();
    });
}

void CommitLoop::schedule_and_commit(Haste haste) {
    if (failed_rollback_) fail(*failed_rollback_);
    is_commit_posted_ = false;
    try {
        follow_clock();
        dispatch(*state_, loop_.clock().now());
        check_invariants();
        if (haste == Haste::if_awaited && host_.store().has_changes() && !is_commit_awaited()) {
            put_commit_off();
            set_alarm();
            return;
        }

        if (host_.store().has_changes()) state_->store_clock();
        const bool has_news = !state_->effects().empty() || !pending_.empty();
        if (host_.store().has_changes()) {
            commit_as_leader();
        } else if (has_news) {
            host_.confirm_lead();
        }
        send_effects();
        if (has_work(*state_)) commit_soon();
    } catch (const std::exception& problem) {
        roll_back(problem);
    }
    set_alarm();
    give_back_memory();
}

// The storage refuses the commit of a leader that has lost the lock. The first check is a second
// guard against that, and the last one lets the commit be acknowledged.
void CommitLoop::commit_as_leader() {
    host_.confirm_lead();
    host_.commit();
    host_.confirm_lead();
}

void CommitLoop::send_effects() {
    Effects effects = state_->take_effects();
    if (!effects.audit.empty()) host_.write_audit_log(effects.audit);
    handlers_.send_orders(std::move(effects.orders));
    for (const auto& [link, replies] : std::exchange(pending_, {})) {
        for (const auto& reply : replies) link->send(reply);
    }
    for (const Mail& mail : effects.mails) host_.send_mail(mail, state_->site());
    if (effects.has_notifications) handlers_.on_notifications();
    if (!effects.changes.empty()) handlers_.send_changes(effects.changes);
}

void CommitLoop::roll_back(const std::exception& problem) {
    // A commit that failed with the lock may have reached the next leader. So its commands must be
    // told nothing, and ask that leader.
    host_.confirm_lead();

    const Error error = error_of(problem);
    const bool is_unexpected = error.code == Code::internal;
    log_warning(formatted("{}{}; going back to the last commit",
                          is_unexpected ? "unexpected error: " : "", printable(error.message)));

    ++rollbacks_;
    try {
        host_.roll_back();
        state_ = read_state();
    } catch (const std::exception& second_problem) {
        // Thrown from here, the error would close only the link whose message is being handled, and
        // the next commit would send the replies and orders of writes that have been undone.
        failed_rollback_ = error_of(second_problem);
        commit_soon();
        return;
    }
    const auto undone = std::exchange(pending_, {});
    handlers_.on_rollback();

    // A failing disk would refuse these requests again. After a mistake in one event, the others
    // are likely to succeed, and their commands repeat them by themselves when the connection
    // closes.
    for (const auto& [link, replies] : undone) {
        if (is_unexpected) {
            link->hang_up();
        } else {
            link->send(encode(Reply(error)));
        }
    }
}

void CommitLoop::set_alarm() {
    const auto wake = next_wake(*state_);
    if (!wake || is_alarm_set_) return;
    is_alarm_set_ = true;
    loop_.after(std::min(*wake - loop_.clock().now(), kLongestAlarm), [this] {
        is_alarm_set_ = false;
        commit_soon();
    });
}

// malloc keeps whatever a burst of work has freed.
void CommitLoop::give_back_memory() {
    constexpr std::size_t kBurst = 5000;
    most_jobs_held_ = std::max(most_jobs_held_, state_->jobs().size());
    if (most_jobs_held_ < state_->jobs().size() + kBurst) return;
    most_jobs_held_ = 0;
    malloc_trim(0);
}

}  // namespace berth::controller
