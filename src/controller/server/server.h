// The controller as a server: it turns what arrives on its links into events, and answers.
//
//   a command's link --> RequestQueue --> Callers --> authorise() --> handle() --+
//                                                                                +--> CommitLoop
//   an agent's link ---> AgentLinks ---------------------------------------------+
//
// It opens no socket or file and reads no clock by itself. Those come through its ControllerHost
// and its TaskLoop, so the fault simulator runs this very code.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <deque>
#include "controller/core/forecast.h"
#include "controller/server/agent_links.h"
#include "controller/server/backup_timer.h"
#include "controller/server/callers.h"
#include "controller/server/commit_loop.h"
#include "controller/server/notifier.h"
#include "controller/server/owner_check.h"
#include "controller/server/request_queue.h"
#include "controller/server/session_clients.h"
#include "controller/server/subscriptions.h"
#include "controller/server/succession.h"
#include "controller/server/watchers.h"
#include "protocol/loop/connection_limit.h"

namespace berth::controller {

class ControllerServer {
public:
    ControllerServer(ControllerHost& host, TaskLoop& loop, CommitLoop::Options options = {});

    // A command on this host. The kernel has said whose it is.
    void accept_command(const User& user, const OpenLink& open);
    void accept_host(const AgentLinks::Origin& origin, const OpenLink& open) {
        agents_.accept(origin, open);
    }
    State& state() { return commits_.state(); }

private:
    // Where a request has come from.
    struct Asker {
        LinkPtr link;
        Caller caller;
        std::size_t bytes = 0;  // of the request
        OpenRequestPtr request;
        Findings notes;  // from the submit hook
    };

    // What a handler returns if it sends its replies by itself, now or later.
    static constexpr std::nullopt_t kRepliesItself = std::nullopt;

    Instant now() const { return loop_.clock().now(); }
    CommitLoop::Handlers commit_handlers();
    void on_request(const LinkPtr& link, const User& user, const std::string& host,
                    std::string_view message);
    void answer(const OpenRequestPtr& open, const std::string& message);
    void in_turn(const OpenRequestPtr& open, std::function<void()> event);
    void with_caller(const OpenRequestPtr& open, const User& user, const std::string& host,
                     std::function<void(const Caller&)> event);
    void await_caller(const OpenRequestPtr& open, const User& user, const std::string& host,
                      std::function<void(const Caller&)> event);
    // Runs `stretch` now, and again in the asker's later turns until it returns false. Each turn
    // waits until the command has taken what was sent before, unless the request must finish.
    void in_stretches(const Asker& asker, std::function<bool()> stretch);
    // The same for a stretch that reads the schedule. While that is being rebuilt, the asker's
    // turns go to the rebuilding.
    void in_stretches_with_schedule(const Asker& asker, std::function<bool()> stretch);
    void refuse(const LinkPtr& link, const Error& error);
    void on_command_closed(const LinkPtr& link);
    void on_rollback();
    void expect_session_clients();

    // requests.cpp. Each handler must return its request's ReplyType.
    void serve(const Asker& asker, Request& request);
    void handle_and_reply(const Asker& asker, Request& request);
    std::optional<Receipt> handle(const Asker& asker, SubmitRequest& request);
    void reply_with_forecast(const Asker& asker, Receipt receipt, TrialForecast trial);
    std::nullopt_t handle(const Asker& asker, const RerunRequest& request);
    std::optional<Done> handle(const Asker& asker, const KeepSnapshotRequest& request);
    Done handle(const Asker& asker, const ChangeRequest& request);
    std::nullopt_t handle(const Asker& asker, const ActRequest& request);
    std::nullopt_t handle(const Asker& asker, const PreviewRequest& request);
    Ticket handle(const Asker& asker, const TicketRequest& request);
    ClusterView handle(const Asker& asker, const DescribeRequest& request);
    SiteView handle(const Asker& asker, const SiteRequest& request);
    std::nullopt_t handle(const Asker& asker, const ExplainRequest& request);
    void explain_task(const Asker& asker, JobId id, const JobRef& task);
    std::nullopt_t handle(const Asker& asker, const TasksRequest& request);
    std::nullopt_t handle(const Asker& asker, const UsageRequest& request);
    History handle(const Asker& asker, const HistoryRequest& request);
    EventPage handle(const Asker& asker, const EventsRequest& request);
    std::nullopt_t handle(const Asker& asker, const LatestEventsRequest& request);
    StepPage handle(const Asker& asker, const StepsRequest& request);
    Payload handle(const Asker& asker, const PayloadRequest& request);
    std::nullopt_t handle(const Asker& asker, const CheckRequest& request);
    std::optional<PreparedJob> handle(const Asker& asker, const PrepareRequest& request);
    TokenReply handle(const Asker& asker, const TokenRequest& request);
    std::nullopt_t handle(const Asker& asker, const Delegated& request);

    // log_requests.cpp
    std::optional<LogPiece> handle(const Asker& asker, const LogRequest& request);

    // subscription_requests.cpp
    std::nullopt_t handle(const Asker& asker, const SubscribeRequest& request);
    std::nullopt_t handle(const Asker& asker, const FinishedRequest& request);

    // hooked_requests.cpp
    void serve_through_hook(const Asker& asker, Request request, HookCall call);
    void obey_and_reply(Asker asker, Request& request, const HookAnswer& answer);
    void keep_for_submission(HookCall call, const HookAnswer& answer);
    std::optional<HookAnswer> take_previewed_answer(const HookCall& call);

    // listings.cpp
    struct Listing;
    std::nullopt_t handle(const Asker& asker, const ListRequest& request);
    std::nullopt_t handle(const Asker& asker, const WatchRequest& request);
    void send_jobs(const LinkPtr& link, const Caller& caller, std::vector<JobView> jobs,
                   bool more_to_come);
    void send_changes(const std::vector<JobView>& changes);

    // operations.cpp
    std::optional<Done> handle(const Asker& asker, const AdminRequest& request);
    People people_named_in(const AdminRequest& request) const;
    Done operate_and_audit(const Asker& asker, const AdminRequest& request);
    void operate_with_new_groups(const Asker& asker, const AdminRequest& request,
                                 const NameCache::Questions& groups);
    void take_snapshot(const Asker& asker, bool is_scheduled);
    void require_right_to_load(const Asker& asker, const Site& site);
    void hand_over(const AdminRequest& request);
    void remove_nodes(const AdminRequest& request, const std::string& by);
    Done invite(const AdminRequest& request);
    Findings rename(const AdminRequest& request, const std::string& by);
    Done operate(const AdminRequest& request, const std::string& by);
    Findings reload(const AdminRequest& request);

    // retention.cpp. Goes on from the submission after this one, and then comes back by itself.
    void sweep_history(JobId after);
    void sweep_events();

    ControllerHost& host_;
    TaskLoop& loop_;
    Watchers watchers_;
    CommitLoop commits_;
    AgentLinks agents_;
    SessionClients session_clients_;
    RequestQueue requests_;
    ConnectionLimit connections_;
    NameCache names_;
    Callers callers_;
    OwnerCheck owner_check_;
    Notifier notifier_;
    Subscriptions subscriptions_;
    BackupTimer backup_timer_;
    std::optional<Succession> succession_;  // on shared storage
    Millis last_sweep_{0};

    // What the submit hook has said of a preview, for the submission that usually follows.
    struct PreviewedCall {
        HookCall call;
        HookAnswer answer;
        Millis at{0};
    };
    std::deque<PreviewedCall> previewed_calls_;
};

}  // namespace berth::controller
