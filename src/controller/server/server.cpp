#include "controller/server/server.h"

#include <utility>

#include "controller/core/controller.h"
#include "protocol/codec/codec.h"

namespace berth::controller {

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
      rate_limiter_(loop) {
    expect_session_clients();
    sweep_history(0);
}

CommitLoop::Handlers ControllerServer::commit_handlers() {
    return {.is_watched = [this](const Job& job) { return is_watched(job); },
            .send_orders = [this](Orders orders) { agents_.send(std::move(orders)); },
            .send_changes = [this](const std::vector<JobView>& changes) { send_changes(changes); },
            .on_rollback = [this] { on_rollback(); }};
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
    // A watcher connects again, and is then told how its job stands.
    for (const auto& [link, watch] : std::exchange(watchers_, {})) link->hang_up();
    // The rollback may have brought back a job that was cancelled for want of a client.
    expect_session_clients();
}

void ControllerServer::accept_command(const User& user, const OpenLink& open) {
    const LinkPtr opened =
        open({.on_message = [this, user](
                                const LinkPtr& link,
                                std::string_view message) { on_request(link, user, {}, message); },
              .on_close = [this](const LinkPtr& link, const Error&) { on_command_closed(link); }});
    try {
        rate_limiter_.admit(opened, user.uid);
    } catch (const Failure& failure) {
        opened->send(encode(Reply(failure.error())));
        // Not at once, or the command would find the link closed before it had read why.
        loop_.after(Seconds{1}, [opened] { opened->hang_up(); });
    }
}

void ControllerServer::on_command_closed(const LinkPtr& link) {
    watchers_.erase(link);
    rate_limiter_.forget(link);
    session_clients_.left(link, state().site().rules.detach_grace);
}

void ControllerServer::on_request(const LinkPtr& link, const User& user, const std::string& host,
                                  std::string_view message) {
    try {
        rate_limiter_.admit(link, user.uid);
        auto request = decode<Request>(message);
        if (traits_of(request).pace == Pace::immediate) {
            answer(link, user, host, request, message.size());
            return;
        }
        // The request waits in its encoded form, whose size is known.
        rate_limiter_.in_turn(link, message.size(), [=, this, bytes = std::string(message)] {
            auto question = decode<Request>(bytes);
            answer(link, user, host, question, bytes.size());
        });
    } catch (const Failure& failure) {
        refuse(link, failure.error());
    }
}

void ControllerServer::answer(const LinkPtr& link, const User& user, const std::string& host,
                              Request& request, std::size_t bytes) {
    const auto error = commits_.run([&] {
        serve({.link = link, .caller = host_.identify(user, host), .bytes = bytes}, request);
    });
    if (error) refuse(link, *error);
}

// A refusal may follow from a change that has yet to be committed, like any other reply.
void ControllerServer::refuse(const LinkPtr& link, const Error& error) {
    commits_.reply_when_safe(link, encode(Reply(error)));
}

}  // namespace berth::controller
