// What the controller answers to each kind of request.
#include <algorithm>

#include "base/format.h"
#include "controller/core/controller.h"
#include "controller/server/server.h"
#include "model/rule_id.h"
#include "os/clock.h"
#include "os/system.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// With these, no order that holds a job can outgrow a frame.
constexpr std::size_t kLargestRequest = std::size_t{12} << 20U;
constexpr std::size_t kLargestChange = std::size_t{2} << 20U;
constexpr std::size_t kLargestEnvironment = std::size_t{4} << 20U;

void require_within(std::string_view what, std::size_t bytes, std::size_t most, std::string fix) {
    if (bytes > most)
        fail(Code::too_large, formatted("{} is larger than the limit of {} MiB", what, most >> 20U),
             std::move(fix));
}

void check_size(const Request& request, std::size_t bytes) {
    if (const auto* submission = std::get_if<SubmitRequest>(&request)) {
        std::size_t environment = 0;
        for (const auto& [name, value] : submission->payload.environment)
            environment += name.size() + value.size();
        require_within("the job's environment", environment, kLargestEnvironment,
                       "pass fewer variables, and keep data in files");
    }
    require_within(
        "the request", bytes,
        std::holds_alternative<ChangeRequest>(request) ? kLargestChange : kLargestRequest,
        "keep data in files of its own");
}

ClusterView described(State& state, const DescribeRequest& request) {
    ClusterView cluster = describe_cluster(state, now());
    cluster.host = host_name();
    if (request.with_load) add_load(state, cluster);
    return cluster;
}

}  // namespace

std::optional<Reply> ControllerServer::serve(const LinkPtr& link, const Caller& caller,
                                             Request& decoded, std::size_t bytes) {
    authorise(*state_, caller, decoded);
    check_size(decoded, bytes);

    // Empty if it has been sent, or will be.
    using Outstanding = std::optional<Reply>;
    State& state = *state_;
    const Overloaded handlers{
        [&](SubmitRequest& request) -> Outstanding { return {accept_job(caller, request, bytes)}; },
        [&](const ListRequest& request) -> Outstanding {
            send_listing(link, caller, request.filter);
            return {};
        },
        [&](const ChangeRequest& request) -> Outstanding {
            return {Done{.findings = change_job(state, caller, request, now())}};
        },
        [&](const ActRequest& request) -> Outstanding {
            return {act(state, caller, request, now())};
        },
        [&](const DescribeRequest& request) -> Outstanding { return {described(state, request)}; },
        [&](const ExplainRequest& request) -> Outstanding {
            return {explain(state, caller, request.job, now())};
        },
        [&](const UsageRequest& request) -> Outstanding {
            return {report_usage(state, request, now())};
        },
        [&](const SiteRequest&) -> Outstanding { return {describe_site(state)}; },
        [&](const PreviewRequest& request) -> Outstanding {
            // It tells nothing that could be lost, so it need not wait for others' commits.
            link->send(encode(Reply(preview(state, caller, request.spec))));
            return {};
        },
        [&](const AdminRequest& request) -> Outstanding { return {administer(caller, request)}; },
        [&](const TicketRequest& request) -> Outstanding {
            return {agent_links_.ticket_for(job_to_enter(state, caller, request.job), caller.host)};
        },
        [&](const WatchRequest& request) -> Outstanding {
            start_watch(link, caller, request);
            return {};
        },
        [&](const HistoryRequest& request) -> Outstanding {
            return {history_of(state, request.job)};
        },
        [&](const TokenRequest& request) -> Outstanding {
            return {handle_tokens(caller, request)};
        },
        [&](const Delegated& request) { return answer_for_token(link, caller, request); },
        [&](const CheckRequest& request) -> Outstanding {
            user_helpers_.start(link, {.user = caller.user, .check = request});
            return {};
        },
        [&](const LogRequest& request) -> Outstanding {
            read_log(link, caller, request);
            return {};
        },
    };
    return std::visit(handlers, decoded);
}

void ControllerServer::start_watch(const LinkPtr& link, const Caller& caller,
                                   const WatchRequest& request) {
    auto jobs = list_jobs(*state_, {.jobs = {request.job}});
    if (jobs.empty()) fail(no_such_job(request.job));
    const bool unfinished = is_unfinished(*state_, request.job);
    if (unfinished) watchers_[link] = {request.job, caller};
    const Submission& watched = *jobs.front().submission;
    if (request.is_session_client && watched.spec.needs_client() &&
        watched.owner.uid == caller.user.uid)
        session_clients_.arrived(link, watched.id);
    send_jobs(link, caller, std::move(jobs), unfinished);
}

Receipt ControllerServer::accept_job(const Caller& caller, SubmitRequest& request,
                                     std::size_t bytes) {
    // A retry of a job that was queued must not be told that it was not.
    if (!store_.submitted_with(caller.user.uid, request.key)) headroom_.require_room(bytes);
    if (request.spec.mail.is_wanted() && sendmail_of(state_->site()).empty()) {
        request.findings.push_back(
            {.rule = rule_name(RuleId::no_mail),
             .message = "the job asks for mail, but this cluster sends none",
             .fix = "an administrator can name a sendmail under [mail] in the site file"});
    }
    Receipt receipt = submit(*state_, caller, request, now());
    if (request.spec.needs_client() && !request.trial)
        session_clients_.expect(receipt.id, state_->site().rules.detach_grace);
    return receipt;
}

}  // namespace berth::controller
