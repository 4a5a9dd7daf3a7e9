#include "daemon/control/server.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/system.h"
#include "daemon/log.h"
#include "daemon/site_files.h"
#include "wire/codec.h"
#include "wire/socket.h"

namespace berth {
namespace {

// A page ends at whichever comes first, which keeps it far below the largest frame.
constexpr std::size_t kJobsPerPage = 500;
constexpr std::size_t kBytesPerPage = std::size_t{4} << 20U;
constexpr Millis kAlarmStep{1000};

// The part of a job that has no small bound.
std::size_t rough_size(const JobView& view) {
    const JobSpec& spec = view.spec();
    const std::size_t ranges = spec.array.ranges.size() + view.job.tasks.ranges.size();
    return (2 * spec.program.command.size()) + (16 * ranges) +
           (64 * spec.dependency.operands.size());
}

}  // namespace

ControllerServer::ControllerServer(Home home, Setup setup, Loop& loop)
    : home_(std::move(home)),
      setup_(std::move(setup)),
      loop_(loop),
      store_(home_.database()),
      reserve_(home_.state_folder()),
      state_(std::make_unique<State>(setup_.site(), store_, geteuid())),
      gate_(home_, setup_, *this, loop),
      attendance_(loop, [this](JobId job) { on_absent(job); }),
      postbox_(loop),
      chores_(home_, loop) {
    install_site_files(home_, state_->site.commands, state_->site.lsf);
    for (const auto& [id, entry] : state_->entries) {
        if (entry.spec().needs_client()) attendance_.expect(id, state_->site.rules.detach_grace);
    }
    loop_.accept(listen_for_commands(home_),
                 [this](Fd socket) { accept_command(std::move(socket)); });
    flush_soon();
}

void ControllerServer::accept_command(Fd socket) {
    const Peer peer = peer_of(socket);
    const User user{peer.uid, peer.gid};
    loop_.open(std::move(socket),
               {.on_message =
                    [this, user](const LinkPtr& link, std::string_view message) {
                        on_request(link, user, {}, message);
                    },
                .on_close = [this](const LinkPtr& link, const Error&) { on_command_closed(link); }},
               nullptr);
}

void ControllerServer::on_request(const LinkPtr& link, const User& user, const std::string& host,
                                  std::string_view message) {
    try {
        auto replies = answer(link, callers_.identify(user, host), message);
        if (replies.empty()) return;
        answers_.push_back({link, std::move(replies)});
        flush_soon();
    } catch (const Failure& failure) {
        refuse_request(link, failure.error());
    }
}

void ControllerServer::on_command_closed(const LinkPtr& link) {
    watchers_.erase(link);
    attendance_.left(link, state_->site.rules.detach_grace);
}

void ControllerServer::on_absent(JobId job) {
    if (!state_->jobs.contains(job)) return;
    try {
        abandon_session(*state_, job, now());
    } catch (const Failure& failure) {
        recover(failure.error());
    }
    flush_soon();
}

void ControllerServer::refuse_request(const LinkPtr& link, const Error& error) {
    answers_.push_back({link, {error}});
    flush_soon();
}

std::vector<Reply> ControllerServer::answer(const LinkPtr& link, const Caller& caller,
                                            std::string_view message) {
    auto decoded = decode<Request>(message);
    return serve(link, caller, decoded, message.size());
}

std::vector<Reply> ControllerServer::serve(const LinkPtr& link, const Caller& caller,
                                           Request& decoded, std::size_t bytes) {
    authorise(*state_, caller, decoded);

    using Replies = std::vector<Reply>;
    State& state = *state_;
    const Overloaded handlers{
        [&](SubmitRequest& request) -> Replies { return {accept_job(caller, request, bytes)}; },
        [&](const ListRequest& request) {
            auto jobs = list_jobs(state, request.filter);
            add_outlook(state, request.filter, jobs, now());
            return pages(caller, std::move(jobs), false);
        },
        [&](const ChangeRequest& request) -> Replies {
            return {Done{.findings = change_job(state, caller, request, now())}};
        },
        [&](const ActRequest& request) -> Replies { return {act(state, caller, request, now())}; },
        [&](const DescribeRequest& request) -> Replies {
            ClusterView cluster = describe_cluster(state, now());
            cluster.host = host_name();
            if (request.with_load) add_load(state, cluster);
            return {cluster};
        },
        [&](const ExplainRequest& request) -> Replies {
            return {explain(state, caller, request.job, now())};
        },
        [&](const BooksRequest& request) -> Replies { return {open_books(state, request, now())}; },
        [&](const SiteRequest&) -> Replies { return {describe_site(state)}; },
        [&](const PreviewRequest& request) -> Replies {
            // It tells nothing that could be lost, so it need not wait for others' commits.
            link->send(encode(Reply(preview(state, caller, request.spec))));
            return {};
        },
        [&](const AdminRequest& request) -> Replies { return {administer(caller, request)}; },
        [&](const TicketRequest& request) -> Replies {
            return {gate_.ticket_for(job_to_enter(state, caller, request.job), caller.host)};
        },
        [&](const WatchRequest& request) { return start_watch(link, caller, request); },
        [&](const HistoryRequest& request) -> Replies { return {history_of(state, request.job)}; },
        [&](const TokenRequest& request) -> Replies { return {handle_tokens(caller, request)}; },
        [&](const Delegated& request) { return answer_for_token(link, caller, request); },
        [&](const CheckRequest& request) -> Replies {
            chores_.start(link, {.user = caller.user, .check = request});
            return {};
        },
        [&](const LogRequest& request) -> Replies {
            read_log(link, caller, request);
            return {};
        },
    };
    return std::visit(handlers, decoded);
}

std::vector<Reply> ControllerServer::start_watch(const LinkPtr& link, const Caller& caller,
                                                 const WatchRequest& request) {
    auto jobs = list_jobs(*state_, {.jobs = {request.job}});
    if (jobs.empty()) fail(no_such_job(request.job));
    const bool unfinished = is_unfinished(*state_, request.job);
    if (unfinished) watchers_[link] = {request.job, caller};
    const Submission& watched = *jobs.front().submission;
    if (request.attends && watched.spec.needs_client() && watched.owner.uid == caller.user.uid)
        attendance_.arrived(link, watched.id);
    return pages(caller, std::move(jobs), unfinished);
}

Receipt ControllerServer::accept_job(const Caller& caller, SubmitRequest& request,
                                     std::size_t bytes) {
    // A retry of a job that was queued must not be told that it was not.
    if (!store_.submitted_with(caller.user.uid, request.key)) reserve_.require_room(bytes);
    if (request.spec.mail.is_wanted() && sendmail_of(state_->site).empty()) {
        request.findings.push_back(
            {.rule = "no-mail",
             .message = "the job asks for mail, but this cluster sends none",
             .fix = "an administrator can name a sendmail under [mail] in the site file"});
    }
    Receipt receipt = submit(*state_, caller, request, now());
    if (request.spec.needs_client() && !request.trial)
        attendance_.expect(receipt.id, state_->site.rules.detach_grace);
    return receipt;
}

std::vector<Reply> ControllerServer::pages(const Caller& caller, std::vector<JobView> jobs,
                                           bool more_to_come) const {
    hide_private_parts(*state_, caller, jobs);
    std::vector<Reply> replies;
    JobPage page{.more = true, .cluster = state_->site.name};
    std::size_t bytes = 0;
    for (JobView& view : jobs) {
        if (page.jobs.size() == kJobsPerPage || bytes > kBytesPerPage) {
            replies.emplace_back(std::exchange(page, {.more = true}));
            bytes = 0;
        }
        bytes += rough_size(view);
        page.jobs.push_back(std::move(view));
    }
    page.more = more_to_come;
    replies.emplace_back(std::move(page));
    return replies;
}

void ControllerServer::flush_soon() {
    if (!std::exchange(flush_posted_, true)) loop_.post([this] { flush(); });
}

void ControllerServer::flush() {
    flush_posted_ = false;
    try {
        dispatch(*state_, now());
        if (store_.has_changes()) reserve_.lend_to([&] { store_.commit(); });
        if (has_work(*state_)) flush_soon();
    } catch (const Failure& failure) {
        recover(failure.error());
    }
    send_effects();
    set_alarm();
}

void ControllerServer::send_effects() {
    const Effects effects = std::exchange(state_->effects, {});
    write_audit_log(effects.audit);
    gate_.send(effects.orders);
    for (const auto& [link, replies] : std::exchange(answers_, {})) {
        for (const Reply& reply : replies) link->send(encode(reply));
    }
    for (const Letter& letter : effects.letters) postbox_.post(letter, state_->site);
    if (effects.changes.empty()) return;
    std::erase_if(watchers_, [&](const auto& watcher) {
        const auto& [link, watch] = watcher;
        std::vector<JobView> changes;
        std::ranges::copy_if(
            effects.changes, std::back_inserter(changes),
            [&](const JobView& view) { return view.job.matches(watcher.second.job); });
        if (changes.empty()) return false;
        const bool unfinished = is_unfinished(*state_, watch.job);
        for (const Reply& reply : pages(watch.caller, std::move(changes), unfinished))
            link->send(encode(reply));
        return !unfinished;
    });
}

// Memory is ahead of the disk, so start again from the disk, as after a crash. Agents and
// watchers reconnect by themselves, and say again what was lost.
void ControllerServer::recover(const Error& error) {
    log_warning(error.message);
    reserve_.give_up();
    store_.roll_back();
    state_ = std::make_unique<State>(setup_.site(), store_, geteuid());
    gate_.reset();
    for (Answer& pending : answers_) {
        pending.replies = {error};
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

}  // namespace berth
