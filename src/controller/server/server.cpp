#include "controller/server/server.h"

#include <unistd.h>

#include <malloc.h>
#include <algorithm>

#include "base/format.h"
#include "config/setup/site_files.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/log.h"
#include "protocol/codec/codec.h"
#include "protocol/wire/socket.h"

namespace berth::controller {
namespace {

constexpr Millis kAlarmStep{1000};

// The reserve is made after the database, so with it there, a new database would hide a loss.
std::string checked_database(const Home& home) {
    if (!exists(home.state_folder() + "/reserve") ||
        (exists(home.database()) && size_of(home.database()) > 0))
        return home.database();
    fail(Code::bad_state,
         formatted("'{}' is missing or empty, though this cluster has run before", home.database()),
         std::string(kHowToRestore));
}

// It changes nothing, so it may wait its turn.
bool is_question(const Request& request) {
    if (const auto* submission = std::get_if<SubmitRequest>(&request)) return submission->trial;
    return std::holds_alternative<ListRequest>(request) ||
           std::holds_alternative<HistoryRequest>(request) ||
           std::holds_alternative<DescribeRequest>(request) ||
           std::holds_alternative<ExplainRequest>(request) ||
           std::holds_alternative<UsageRequest>(request) ||
           std::holds_alternative<SiteRequest>(request) ||
           std::holds_alternative<Delegated>(request);
}

}  // namespace

ControllerServer::ControllerServer(Home home, Setup setup, Loop& loop)
    : home_(std::move(home)),
      setup_(std::move(setup)),
      loop_(loop),
      store_(checked_database(home_)),
      headroom_(home_.state_folder()),
      state_(read_state()),
      agent_links_(home_, setup_, *this, loop),
      session_clients_(loop, [this](JobId job) { on_absent(job); }),
      mailer_(loop),
      user_helpers_(home_, loop),
      rate_limiter_(loop) {
    install_site_files(home_, state_->site().commands, state_->site().lsf);
    for (const auto& [id, entry] : state_->entries()) {
        if (entry.submission.outline().needs_client)
            session_clients_.expect(id, state_->site().rules.detach_grace);
    }
    loop_.accept(listen_for_commands(home_),
                 [this](Fd socket) { accept_command(std::move(socket)); });
    sweep_history(0);
    flush_soon();
}

std::unique_ptr<State> ControllerServer::read_state() {
    auto state = std::make_unique<State>(setup_.site(), store_, geteuid());
    state->is_watched = [this](const Job& job) {
        return std::ranges::any_of(
            watchers_, [&](const auto& watcher) { return job.matches(watcher.second.job); });
    };
    return state;
}

void ControllerServer::accept_command(Fd socket) {
    const Peer peer = peer_of(socket);
    const User user{peer.uid, peer.gid};
    const LinkPtr opened = loop_.open(
        std::move(socket),
        {.on_message = [this, user](
                           const LinkPtr& link,
                           std::string_view message) { on_request(link, user, {}, message); },
         .on_close = [this](const LinkPtr& link, const Error&) { on_command_closed(link); }},
        nullptr);
    try {
        rate_limiter_.admit(opened, user.uid);
    } catch (const Failure& failure) {
        opened->send(encode(Reply(failure.error())));
        // Not at once, or the command would find it closed before it had read why.
        loop_.after(Seconds{1}, [opened] { opened->hang_up(); });
    }
}

void ControllerServer::on_request(const LinkPtr& link, const User& user, const std::string& host,
                                  std::string_view message) {
    try {
        rate_limiter_.admit(link, user.uid);
        auto request = decode<Request>(message);
        if (!is_question(request)) return answer(link, user, host, request, message.size());
        // As it came, which is the form whose size is known.
        rate_limiter_.in_turn(link, message.size(), [=, this, bytes = std::string(message)] {
            auto question = decode<Request>(bytes);
            answer(link, user, host, question, bytes.size());
        });
    } catch (const Failure& failure) {
        refuse_request(link, failure.error());
    }
}

void ControllerServer::on_command_closed(const LinkPtr& link) {
    watchers_.erase(link);
    rate_limiter_.forget(link);
    session_clients_.left(link, state_->site().rules.detach_grace);
}

void ControllerServer::on_absent(JobId job) {
    if (!state_->jobs().contains(job)) return;
    try {
        abandon_session(*state_, job, now());
    } catch (const Failure& failure) {
        recover(failure.error());
    }
    flush_soon();
}

void ControllerServer::refuse_request(const LinkPtr& link, const Error& error) {
    owe(link, encode(Reply(error)));
}

void ControllerServer::answer(const LinkPtr& link, const User& user, const std::string& host,
                              Request& request, std::size_t bytes) {
    try {
        if (const auto reply = serve(link, callers_.identify(user, host), request, bytes))
            is_question(request) ? tell(link, encode(*reply)) : owe(link, encode(*reply));
        if (has_work(*state_)) flush_soon();
    } catch (const Failure& failure) {
        refuse_request(link, failure.error());
    }
}

void ControllerServer::tell(const LinkPtr& link, std::string reply) {
    store_.has_changes() || !answers_.empty() ? owe(link, std::move(reply)) : link->send(reply);
}

void ControllerServer::owe(const LinkPtr& link, std::string reply) {
    flush_soon();
    if (answers_.empty() || answers_.back().link != link) answers_.push_back({link});
    answers_.back().replies.push_back(std::move(reply));
}

void ControllerServer::flush_soon() {
    if (!std::exchange(flush_posted_, true)) loop_.post([this] { flush(); });
}

void ControllerServer::flush() {
    flush_posted_ = false;
    try {
        dispatch(*state_, now());
        if (store_.has_changes()) headroom_.lend_to([&] { store_.commit(); });
        if (has_work(*state_)) flush_soon();
    } catch (const Failure& failure) {
        recover(failure.error());
    }
    send_effects();
    set_alarm();
    give_back_memory();
}

// malloc keeps whatever a burst of work has freed.
void ControllerServer::give_back_memory() {
    constexpr std::size_t kBurst = 5000;
    most_jobs_held_ = std::max(most_jobs_held_, state_->jobs().size());
    if (most_jobs_held_ < state_->jobs().size() + kBurst) return;
    most_jobs_held_ = 0;
    malloc_trim(0);
}

void ControllerServer::send_effects() {
    Effects effects = state_->take_effects();
    write_audit_log(effects.audit);
    agent_links_.send(std::move(effects.orders));
    for (const auto& [link, replies] : std::exchange(answers_, {})) {
        for (const auto& reply : replies) link->send(reply);
    }
    for (const Mail& mail : effects.mails) mailer_.post(mail, state_->site());
    if (effects.changes.empty()) return;
    std::erase_if(watchers_, [&](const auto& watcher) {
        const auto& [link, watch] = watcher;
        std::vector<JobView> changes;
        std::ranges::copy_if(
            effects.changes, std::back_inserter(changes),
            [&](const JobView& view) { return view.job.matches(watcher.second.job); });
        if (changes.empty()) return false;
        const bool unfinished = is_unfinished(*state_, watch.job);
        send_jobs(link, watch.caller, std::move(changes), unfinished);
        return !unfinished;
    });
}

// Memory is ahead of the disk, so start again from the disk, as after a crash. Agents and
// watchers reconnect by themselves, and say again what was lost.
void ControllerServer::recover(const Error& error) {
    log_warning(error.message);
    ++recoveries_;
    headroom_.give_up();
    store_.roll_back();
    state_ = read_state();
    agent_links_.reset();
    for (Answer& pending : answers_) {
        pending.replies = {encode(Reply(error))};
        if (watchers_.contains(pending.link)) pending.replies.clear();
    }
    for (const auto& [link, watch] : std::exchange(watchers_, {})) link->hang_up();
}

// Start times are by the wall clock, which may jump, so look again at least every second.
void ControllerServer::set_alarm() {
    const auto wake = next_wake(*state_);
    if (!wake || std::exchange(alarm_set_, true)) return;
    loop_.after(std::min(*wake - now(), kAlarmStep), [this] {
        alarm_set_ = false;
        flush_soon();
    });
}

}  // namespace berth::controller
