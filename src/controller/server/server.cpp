#include "controller/server/server.h"

#include <utility>

#include "controller/core/controller.h"
#include "controller/core/host_access.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// A quarter of the descriptors is kept for the controller's own files, its helpers and hosts that
// have yet to say who they are, and one more for each agent.
std::size_t most_commands(const ControllerHost& host, const State& state) {
    const std::size_t usable = host.most_descriptors() / 4 * 3;
    return usable - std::min(state.nodes().size(), usable / 2);
}

// Whether the site's rules are applied to the sender, which takes their name and all their groups.
bool needs_admission(const Request& request) {
    return std::holds_alternative<SubmitRequest>(request) ||
           std::holds_alternative<RerunRequest>(request) ||
           std::holds_alternative<PreviewRequest>(request) ||
           std::holds_alternative<ChangeRequest>(request) ||
           std::holds_alternative<TokenRequest>(request);
}

}  // namespace

ControllerServer::ControllerServer(ControllerHost& host, TaskLoop& loop,
                                   CommitLoop::Options options)
    : host_(host),
      loop_(loop),
      commits_(host, loop, options, commit_handlers()),
      agents_(host, loop, commits_,
              {.on_request = std::bind_front(&ControllerServer::on_request, this),
               .on_command_closed = std::bind_front(&ControllerServer::on_command_closed, this)}),
      session_clients_(loop,
                       [this](JobId job) {
                           commits_.run_and_log([&] { abandon_session(state(), job, now()); });
                       }),
      requests_(loop),
      connections_(most_commands(host, state()), {.is_busy =
                                                      [this](const LinkPtr& link) {
                                                          return requests_.has_open_request(link) ||
                                                                 commits_.has_reply_for(link);
                                                      },
                                                  .on_closed =
                                                      [this](const LinkPtr& link) {
                                                          agents_.forget(link);
                                                          on_command_closed(link);
                                                      }}),
      names_(host.name_service(), loop),
      callers_(host, names_),
      owner_check_(loop, commits_, names_, callers_),
      notifier_(host, loop, commits_),
      subscriptions_(loop, commits_),
      backup_timer_(host, loop, commits_) {
    if (Leadership* leadership = host.leadership())
        succession_.emplace(*leadership, loop, commits_, agents_);
    callers_.note_named_groups(state());
    // Asked for now, so that the first command need not wait.
    names_.is_ready(callers_.questions_about({.uid = host.owner()}, {}));
    expect_session_clients();
    notifier_.take_new();
    sweep_history(0);
    sweep_events();
}

CommitLoop::Handlers ControllerServer::commit_handlers() {
    return {.is_watched = [this](const Job& job) { return watchers_.has_any_for(job); },
            .send_orders = [this](Orders orders) { agents_.send(std::move(orders)); },
            .send_changes = [this](const std::vector<JobView>& changes) { send_changes(changes); },
            .on_rollback = [this] { on_rollback(); },
            .on_notifications = [this] { notifier_.take_new(); }};
}

// The clients of the interactive jobs that were waiting must now connect again.
void ControllerServer::expect_session_clients() {
    for (const auto& [id, entry] : state().entries()) {
        if (entry.submission.outline().needs_client)
            session_clients_.expect(id, state().site().rules.detach_grace);
    }
}

void ControllerServer::on_rollback() {
    agents_.reset();
    if (succession_) succession_->on_rollback();
    // A watcher connects again, and is then told how its job stands.
    for (const LinkPtr& link : watchers_.take_all()) link->hang_up();
    subscriptions_.hang_up_all();
    callers_.note_named_groups(state());
    // The rollback may have brought back a job that was cancelled for want of a client.
    expect_session_clients();
}

void ControllerServer::accept_command(const User& user, const OpenLink& open) {
    const LinkPtr opened =
        open({.on_message = [this, user](
                                const LinkPtr& link,
                                std::string_view message) { on_request(link, user, {}, message); },
              .on_close = [this](const LinkPtr& link, const Error&) { on_command_closed(link); }});
    connections_.note_activity(opened, user.uid);
}

void ControllerServer::on_command_closed(const LinkPtr& link) {
    watchers_.remove(link);
    subscriptions_.remove(link);
    requests_.forget(link);
    connections_.forget(link);
    session_clients_.left(link, state().site().rules.detach_grace);
}

void ControllerServer::on_request(const LinkPtr& link, const User& user, const std::string& host,
                                  std::string_view message) {
    connections_.note_activity(link, user.uid);
    try {
        const Pace pace = traits_of(decode<Request>(message)).pace;
        const OpenRequestPtr open =
            requests_.open({.link = link,
                            .user = user,
                            .host = host,
                            .pace = pace,
                            .understands_delays = version_spoken_in(message) >= 2,
                            .bytes = message.size()});
        // The request waits in its encoded form, whose size is known.
        in_turn(open, [open, bytes = std::string(message), this] { answer(open, bytes); });
    } catch (const Failure& failure) {
        refuse(link, failure.error());
    }
}

void ControllerServer::answer(const OpenRequestPtr& open, const std::string& message) {
    const auto request = std::make_shared<Request>(decode<Request>(message));
    const auto serve_for = [open, request, this](const Caller& caller) {
        // A command that has given up has reported a failure, so its request must have no effect.
        if (traits_of(*request).effect == Effect::changes && open->link->has_peer_gone()) return;
        serve({.link = open->link, .caller = caller, .bytes = open->bytes, .request = open},
              *request);
    };

    // The daemons' own user can run the cluster whatever the name service does.
    User user = open->user;
    if (is_controller_host(state(), open->host) && user.uid == host_.owner() &&
        !needs_admission(*request)) {
        names_.is_ready(callers_.questions_about(user, {}));
        user.name = user.uid == 0 ? "root" : std::to_string(user.uid);
        Caller caller = callers_.identify(user, {}).value_or(Caller{.user = user});
        caller.host = open->host;
        serve_for(caller);
    } else {
        with_caller(open, user, open->host, serve_for);
    }
}

void ControllerServer::in_turn(const OpenRequestPtr& open, std::function<void()> event) {
    requests_.in_turn(open, [link = open->link, event = std::move(event), this] {
        const auto error = commits_.run(event);
        if (error) refuse(link, *error);
    });
}

void ControllerServer::with_caller(const OpenRequestPtr& open, const User& user,
                                   const std::string& host,
                                   std::function<void(const Caller&)> event) {
    const bool is_ready = names_.is_ready(callers_.questions_about(user, host));
    if (const auto caller = is_ready ? callers_.identify(user, host) : std::nullopt) {
        event(*caller);
    } else {
        await_caller(open, user, host, std::move(event));
    }
}

void ControllerServer::await_caller(const OpenRequestPtr& open, const User& user,
                                    const std::string& host,
                                    std::function<void(const Caller&)> event) {
    const auto resume = [=, event = std::move(event), this](const std::optional<Error>& error) {
        in_turn(open, [=, this] {
            if (error) fail(*error);
            // An answer or a reload may have raised another question.
            if (const auto caller = callers_.identify(user, host)) {
                event(*caller);
            } else {
                with_caller(open, user, host, event);
            }
        });
    };
    requests_.note_obstacle(*open, OpenRequest::Obstacle::name_service);
    names_.await(callers_.questions_about(user, host), resume);
}

void ControllerServer::in_stretches(const Asker& asker, std::function<bool()> stretch) {
    const bool has_more = stretch();
    if (!has_more) return;

    const auto go_on = [=, stretch = std::move(stretch), rollbacks = commits_.rollbacks(), this] {
        if (rollbacks == commits_.rollbacks()) {
            in_stretches(asker, stretch);
        } else {
            // What has been sent may show what has been undone, so the command must ask again.
            asker.link->hang_up();
        }
    };
    if (asker.request->must_finish) {
        in_turn(asker.request, go_on);
    } else {
        asker.link->when_sent([open = asker.request, go_on, this] { in_turn(open, go_on); });
    }
}

void ControllerServer::in_stretches_with_schedule(const Asker& asker,
                                                  std::function<bool()> stretch) {
    in_stretches(asker, [stretch = std::move(stretch), this] {
        Schedule& schedule = state().schedule();
        if (schedule.is_being_rebuilt()) schedule.catch_up(now());
        return schedule.is_being_rebuilt() || stretch();
    });
}

// A refusal may follow from a change that has yet to be committed, like any other reply.
void ControllerServer::refuse(const LinkPtr& link, const Error& error) {
    commits_.reply_when_safe(link, encode(Reply(error)));
}

}  // namespace berth::controller
