#include "daemon/controller_server.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/system.h"
#include "daemon/log.h"
#include "wire/codec.h"
#include "wire/socket.h"

namespace berth {
namespace {

// A page ends at whichever comes first, which keeps it far below the largest frame.
constexpr std::size_t kJobsPerPage = 500;
constexpr std::size_t kBytesPerPage = std::size_t{4} << 20U;
constexpr Millis kPauseAfterFailure{1000};
constexpr Millis kAlarmStep{1000};

// The part of a job that has no small bound.
std::size_t rough_size(const JobView& view) {
    const JobSpec& spec = view.spec();
    const std::size_t ranges = spec.array.ranges.size() + view.job.tasks.ranges.size();
    return (2 * spec.program.command.size()) + (16 * ranges) +
           (64 * spec.dependency.operands.size());
}

}  // namespace

ControllerServer::ControllerServer(const Home& home, Site site, Loop& loop)
    : loop_(loop),
      site_(std::move(site)),
      store_(home.state_folder() + "/berth.db"),
      reserve_(home.state_folder()),
      state_(std::make_unique<State>(site_, store_, now())),
      owner_{geteuid(), getegid(), look_up_user(geteuid()).name} {
    loop_.accept(listen_at(home.agent_socket()),
                 [this](Fd socket) { accept_agent(std::move(socket)); });
    loop_.accept(listen_at(home.command_socket()),
                 [this](Fd socket) { accept_command(std::move(socket)); });
    flush_soon();
}

void ControllerServer::accept_command(Fd socket) {
    const Peer peer = peer_of(socket);
    const User caller{peer.uid, peer.gid, owner_.name};
    loop_.open(std::move(socket),
               {.on_message = [this, caller](
                                  const LinkPtr& link,
                                  std::string_view message) { on_request(link, caller, message); },
                .on_close = [this](const LinkPtr& link) { watchers_.erase(link); }});
}

void ControllerServer::on_request(const LinkPtr& link, const User& caller,
                                  std::string_view message) {
    try {
        answers_.push_back({link, answer(link, caller, message)});
    } catch (const Failure& failure) {
        answers_.push_back({link, {failure.error()}});
    }
    flush_soon();
}

std::vector<Reply> ControllerServer::answer(const LinkPtr& link, const User& caller,
                                            std::string_view message) {
    // Jobs run as the daemons' user, so nobody else may ask for anything.
    if (caller.uid != owner_.uid) {
        fail(Code::denied, formatted("this cluster serves only {}", owner_.name),
             "unset BERTH_HOME to use your own");
    }
    using Replies = std::vector<Reply>;
    State& state = *state_;
    const Overloaded serve{
        [&](const SubmitRequest& request) -> Replies {
            // A retry of a job that was queued must not be told that it was not.
            if (!store_.submitted_with(caller.uid, request.key))
                reserve_.require_room(message.size());
            return {submit(state, caller, request, now())};
        },
        [&](const ListRequest& request) { return pages(list_jobs(state, request.filter), false); },
        [&](const ActRequest& request) -> Replies { return {act(state, request, now())}; },
        [&](const DescribeRequest&) -> Replies { return {describe_cluster(state)}; },
        [&](const WatchRequest& request) {
            auto jobs = list_jobs(state, {.jobs = {request.job}});
            if (jobs.empty()) fail(no_such_job(request.job));
            const bool unfinished = is_unfinished(state, request.job);
            if (unfinished) watchers_[link] = request.job;
            return pages(std::move(jobs), unfinished);
        },
    };
    return std::visit(serve, decode<Request>(message));
}

std::vector<Reply> ControllerServer::pages(std::vector<JobView> jobs, bool more_to_come) const {
    std::vector<Reply> replies;
    JobPage page{.more = true, .cluster = site_.name};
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

void ControllerServer::accept_agent(Fd socket) {
    if (peer_of(socket).uid != owner_.uid || !agents_welcome_.passed()) return;
    loop_.open(std::move(socket),
               {.on_message = [this](const LinkPtr& link,
                                     std::string_view message) { on_node_message(link, message); },
                .on_close = [this](const LinkPtr& link) { on_agent_closed(link); }});
}

void ControllerServer::on_node_message(const LinkPtr& link, std::string_view message) {
    flush_soon();
    const auto sender = [&]() -> const std::string& {
        const auto agent =
            std::ranges::find(agents_, link, [](const auto& entry) { return entry.second; });
        if (agent == agents_.end()) fail(Code::denied, "an agent spoke before it said who it is");
        return agent->first;
    };
    const Overloaded hear{
        [&](const Hello& hello) {
            // Orders made for the old connection would repeat or contradict those made for this
            // one.
            std::erase_if(state_->effects.orders,
                          [&](const auto& order) { return order.first == hello.node; });
            node_joined(*state_, hello, now());
            if (const LinkPtr old = std::exchange(agents_[hello.node], link); old && old != link)
                old->close();
            log_info(formatted("node {} is online", hello.node));
        },
        [&](const Hardware& hardware) { node_changed(*state_, sender(), hardware); },
        [&](const Report& report) { node_reported(*state_, sender(), report); },
    };
    std::visit(hear, decode<NodeMessage>(message));
}

void ControllerServer::on_agent_closed(const LinkPtr& link) {
    std::erase_if(agents_, [&](const auto& agent) {
        if (agent.second != link) return false;
        log_warning(formatted("node {} is out of contact", agent.first));
        node_left(*state_, agent.first);
        return true;
    });
    flush_soon();
}

void ControllerServer::flush_soon() {
    if (!std::exchange(flush_posted_, true)) loop_.post([this] { flush(); });
}

void ControllerServer::flush() {
    flush_posted_ = false;
    try {
        dispatch(*state_, now());
        if (store_.has_changes()) reserve_.lend_to([&] { store_.commit(); });
    } catch (const Failure& failure) {
        recover(failure.error());
    }
    send_effects();
    set_alarm();
}

void ControllerServer::send_effects() {
    const Effects effects = std::exchange(state_->effects, {});
    for (const auto& [node, order] : effects.orders) {
        if (const auto agent = agents_.find(node); agent != agents_.end())
            agent->second->send(encode(order));
    }
    for (const auto& [link, replies] : std::exchange(answers_, {})) {
        for (const Reply& reply : replies) link->send(encode(reply));
    }
    if (effects.changes.empty()) return;
    std::erase_if(watchers_, [&](const auto& watcher) {
        const auto& [link, job] = watcher;
        std::vector<JobView> changes;
        std::ranges::copy_if(effects.changes, std::back_inserter(changes),
                             [&](const JobView& view) { return view.job.matches(watcher.second); });
        if (changes.empty()) return false;
        const bool unfinished = is_unfinished(*state_, job);
        for (const Reply& reply : pages(std::move(changes), unfinished)) link->send(encode(reply));
        return !unfinished;
    });
}

// Memory is ahead of the disk, so start again from the disk, as after a crash. Agents and
// watchers reconnect by themselves, and say again what was lost.
void ControllerServer::recover(const Error& error) {
    log_warning(error.message);
    reserve_.give_up();
    store_.roll_back();
    state_ = std::make_unique<State>(site_, store_, now());
    for (const auto& [node, link] : std::exchange(agents_, {})) link->close();
    for (Answer& pending : answers_) {
        pending.replies = {error};
        if (watchers_.contains(pending.link)) pending.replies.clear();
    }
    for (const auto& [link, job] : std::exchange(watchers_, {})) link->close();
    agents_welcome_ = Deadline(kPauseAfterFailure);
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
