// Runs the controller: sockets in, one commit for each batch of events, and only then anything out.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/layout/layout.h"
#include "controller/core/controller.h"
#include "controller/server/agent_links.h"
#include "controller/server/callers.h"
#include "controller/server/mailer.h"
#include "controller/server/rate_limiter.h"
#include "controller/server/session_clients.h"
#include "controller/server/user_helpers.h"
#include "controller/store/disk_headroom.h"
#include "controller/store/store.h"
#include "protocol/loop/loop.h"

namespace berth::controller {

class ControllerServer final : public ServerCallbacks {
public:
    ControllerServer(Home home, Setup setup, Loop& loop);

    State& state() override { return *state_; }
    void flush_soon() override;
    void on_request(const LinkPtr& link, const User& user, const std::string& host,
                    std::string_view message) override;
    void refuse_request(const LinkPtr& link, const Error& error) override;
    void on_command_closed(const LinkPtr& link) override;

private:
    struct Answer {
        LinkPtr link;
        Strings replies;  // encoded
    };

    struct Watch {
        JobRef job;
        Caller caller;
    };

    std::unique_ptr<State> read_state();
    void accept_command(Fd socket);
    void answer(const LinkPtr& link, const User& user, const std::string& host, Request& request,
                std::size_t bytes);
    // At once, unless something that it may follow from has yet to be committed.
    void tell(const LinkPtr& link, std::string reply);
    void owe(const LinkPtr& link, std::string reply);

    // requests.cpp
    std::optional<Reply> serve(const LinkPtr& link, const Caller& caller, Request& decoded,
                               std::size_t bytes);
    void start_watch(const LinkPtr& link, const Caller& caller, const WatchRequest& request);
    Receipt accept_job(const Caller& caller, SubmitRequest& request, std::size_t bytes);

    // listings.cpp
    struct Listing;
    void go_on_with(const std::shared_ptr<Listing>& listing);
    void send_listing(const LinkPtr& link, const Caller& caller, const JobFilter& filter);
    void send_jobs(const LinkPtr& link, const Caller& caller, std::vector<JobView> jobs,
                   bool more_to_come);

    // delegation.cpp
    std::optional<Reply> answer_for_token(const LinkPtr& link, const Caller& bearer,
                                          const Delegated& request);
    TokenReply handle_tokens(const Caller& caller, const TokenRequest& request);
    void read_log(const LinkPtr& link, const Caller& caller, const LogRequest& request);

    // retention.cpp. Goes on from that submission, and then comes back by itself.
    void sweep_history(JobId after);

    // operations.cpp
    Done administer(const Caller& caller, const AdminRequest& request);
    void reload(const AdminRequest& request);
    void write_audit_log(const Strings& lines) const;

    void on_absent(JobId job);
    void flush();
    void send_effects();
    void recover(const Error& error);
    void set_alarm();
    void give_back_memory();

    Home home_;
    Setup setup_;
    Loop& loop_;
    Store store_;
    DiskHeadroom headroom_;
    std::unique_ptr<State> state_;
    Callers callers_;
    AgentLinks agent_links_;
    SessionClients session_clients_;
    Mailer mailer_;
    UserHelpers user_helpers_;
    RateLimiter rate_limiter_;
    Millis last_sweep_{0};

    std::map<LinkPtr, Watch> watchers_;
    std::vector<Answer> answers_;
    std::size_t most_jobs_held_ = 0;  // since memory was last given back
    int recoveries_ = 0;
    bool flush_posted_ = false;
    bool alarm_set_ = false;
};

}  // namespace berth::controller
