// What the controller answers to each kind of request.
#include <algorithm>

#include "base/format.h"
#include "controller/core/act_cursor.h"
#include "controller/core/adoption.h"
#include "controller/core/controller.h"
#include "controller/core/events.h"
#include "controller/core/job_cursor.h"
#include "controller/core/submit_hook.h"
#include "controller/core/usage_cursor.h"
#include "controller/server/mailer.h"
#include "controller/server/notify_access.h"
#include "controller/server/server.h"
#include "model/repeats.h"
#include "model/rerun.h"
#include "model/rule_id.h"
#include "os/system.h"
#include "protocol/codec/codec.h"
#include "protocol/tls/keys.h"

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

}  // namespace

void ControllerServer::serve(const Asker& asker, Request& request) {
    authorise(state(), asker.caller, request);
    check_size(request, asker.bytes);
    if (auto call = hook_call_for(state(), asker.caller, request)) {
        serve_through_hook(asker, std::move(request), std::move(*call));
    } else {
        handle_and_reply(asker, request);
    }
}

void ControllerServer::handle_and_reply(const Asker& asker, Request& request) {
    const auto handle_one = [&]<class Kind>(Kind& one) -> std::optional<Reply> {
        std::optional<typename Kind::ReplyType> reply = handle(asker, one);
        if (!reply) return std::nullopt;
        return Reply(std::move(*reply));
    };
    const std::optional<Reply> reply = std::visit(handle_one, request);
    if (!reply) return;

    if (traits_of(request).effect == Effect::changes) {
        commits_.reply_after_commit(asker.link, encode(*reply));
    } else {
        commits_.reply_when_safe(asker.link, encode(*reply));
    }
}

std::optional<Receipt> ControllerServer::handle(const Asker& asker, SubmitRequest& request) {
    // A retry of a job that was queued must not be told that it was not.
    const bool is_retry =
        host_.store().submitted_with(asker.caller.user.uid, request.key).has_value();
    if (!is_retry) host_.require_room(asker.bytes);
    if (request.spec.mail.is_wanted() && sendmail_of(state().site()).empty()) {
        request.findings.push_back(
            {.rule = rule_name(RuleId::no_mail),
             .message = "the job asks for mail, but this cluster sends none",
             .fix = "an administrator can name a sendmail under [mail] in the site file"});
    }
    if (!is_retry) admit_notify_targets(state(), request);

    std::ranges::copy(asker.notes, std::back_inserter(request.findings));
    std::optional<TrialForecast> trial;
    Receipt receipt = submit(state(), asker.caller, request, now(), &trial);
    if (!state().notice().empty()) {
        receipt.findings.push_back(
            {.rule = rule_name(RuleId::notice), .message = state().notice()});
    }
    if (trial) {
        reply_with_forecast(asker, std::move(receipt), std::move(*trial));
        return kRepliesItself;
    }
    if (request.spec.needs_client() && !request.trial)
        session_clients_.expect(receipt.id, state().site().rules.detach_grace);
    return receipt;
}

void ControllerServer::reply_with_forecast(const Asker& asker, Receipt receipt,
                                           TrialForecast trial) {
    const auto forecast = std::make_shared<TrialForecast>(std::move(trial));
    in_stretches(asker, [forecast, bare = std::move(receipt), link = asker.link, this] {
        const bool has_more = forecast->go_on(state(), now());
        if (has_more) return true;

        Receipt complete = bare;
        complete.forecast = forecast->result();
        commits_.reply_when_safe(link, encode(Reply(std::move(complete))));
        return false;
    });
}

// The new job is served as any submission is, so the site's rules and its submit hook apply.
std::nullopt_t ControllerServer::handle(const Asker& asker, const RerunRequest& request) {
    const auto cursor = std::make_shared<JobCursor>(state(), JobFilter{.jobs = {request.job}});
    const auto rerun = std::make_shared<Rerun>(request.job, request.only_failed);
    in_stretches(asker, [=, this] {
        const uid_t caller = asker.caller.user.uid;
        SubmitRequest submission{.key = request.key};
        // A retry must find its job, even if the original has changed or gone since.
        if (!host_.store().submitted_with(caller, request.key)) {
            const bool has_more =
                cursor->go_on(state(), [&](const JobView& view) { rerun->add(view, caller); });
            if (has_more) return true;
            submission.spec = rerun->spec();
            if (const auto lack = lack_of_payload(rerun->original(), request.job)) fail(*lack);
            // The history may have dropped the job, and its script, between two stretches.
            if (!state().knows(request.job)) fail(no_such_job(request.job));
            submission.payload = host_.store().payload(rerun->original().id);
        }

        Request made = std::move(submission);
        Asker submitter = asker;
        submitter.bytes = encode(made).size();
        serve(submitter, made);
        return false;
    });
    return kRepliesItself;
}

std::optional<Done> ControllerServer::handle(const Asker& asker,
                                             const KeepSnapshotRequest& request) {
    const User& user = asker.caller.user;
    // A retry of a rerun must find its job, even if the snapshot has gone since.
    if (!request.key.empty() && host_.store().submitted_with(user.uid, request.key)) return Done{};

    const std::vector<JobView> views = first_jobs(state(), request.job);
    if (views.empty()) fail(no_such_job(request.job));
    const Submission& submission = *views.front().submission;
    require_own_script(request.job, submission, user.uid);
    const JobSpec& spec = submission.spec;
    if (!spec.snapshot) return Done{};

    const SnapshotToKeep snapshot{.store = spec.snapshot->store,
                                  .job = snapshot_keeper(submission.id, spec)};
    host_.start_user_helper(asker.link, {.user = user, .snapshot = snapshot});
    return kRepliesItself;
}

Done ControllerServer::handle(const Asker& asker, const ChangeRequest& request) {
    Done done{.findings = change_job(state(), asker.caller, request, now())};
    std::ranges::copy(asker.notes, std::back_inserter(done.findings));
    return done;
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const ActRequest& request) {
    const auto cursor = std::make_shared<ActCursor>(state(), asker.caller, request);
    // The command may be interrupted, or be running in one of the jobs that it cancels.
    asker.request->must_finish = true;
    in_stretches(asker, [cursor, link = asker.link, this] {
        const bool has_more = cursor->go_on(state(), now());
        if (!has_more) commits_.reply_after_commit(link, encode(Reply(cursor->take_reply())));
        return has_more;
    });
    return kRepliesItself;
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const PreviewRequest& request) {
    // Every submission starts with a preview. It promises nothing, so it need not wait for a
    // commit.
    asker.link->send(encode(Reply(preview(state(), asker.caller, request.spec))));
    return kRepliesItself;
}

Ticket ControllerServer::handle(const Asker& asker, const TicketRequest& request) {
    return agents_.ticket_for(job_to_enter(state(), asker.caller, request.job), asker.caller.host);
}

ClusterView ControllerServer::handle(const Asker& /*asker*/, const DescribeRequest& request) {
    ClusterView cluster = describe_cluster(state(), now());
    cluster.host = host_.name();
    if (request.with_load) add_load(state(), cluster);
    return cluster;
}

SiteView ControllerServer::handle(const Asker& /*asker*/, const SiteRequest& /*request*/) {
    return describe_site(state());
}

// An array may have a million tasks to choose from.
std::nullopt_t ControllerServer::handle(const Asker& asker, const ExplainRequest& request) {
    const auto cursor = std::make_shared<JobCursor>(state(), JobFilter{.jobs = {request.job}});
    const auto chosen = std::make_shared<std::optional<JobView>>();
    in_stretches(asker, [=, this] {
        const bool has_more = cursor->go_on(
            state(), [&](JobView task) { keep_more_telling(*chosen, std::move(task)); });
        if (has_more) return true;
        if (!*chosen) fail(no_such_job(request.job));
        explain_task(asker, (*chosen)->job.id, (*chosen)->job.ref());
        return false;
    });
    return kRepliesItself;
}

void ControllerServer::explain_task(const Asker& asker, JobId id, const JobRef& task) {
    const auto cursor = std::make_shared<std::optional<ExplainCursor>>();
    in_stretches_with_schedule(asker, [=, this] {
        if (!*cursor) {
            const bool has_more = subscriptions_.prepare_places();
            if (has_more) return true;
            cursor->emplace(asker.caller, task, subscriptions_.recent_place_of(id));
        }
        std::optional<Explanation> explanation = (*cursor)->go_on(state(), now());
        if (explanation)
            commits_.reply_when_safe(asker.link, encode(Reply(std::move(*explanation))));
        return !explanation;
    });
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const TasksRequest& request) {
    const auto cursor = std::make_shared<JobCursor>(state(), JobFilter{.jobs = {request.job}});
    const auto counter = std::make_shared<TaskCounter>();
    in_stretches_with_schedule(asker, [=, this] {
        const bool has_more =
            cursor->go_on(state(), [&](const JobView& task) { counter->add(task); });
        if (has_more) return true;

        TaskSummary summary = counter->summary_of(request.job);
        if (!request.with_failures) summary.failures.clear();
        std::vector<JobView> leader{summary.leader};
        hide_private_parts(state(), asker.caller, leader);
        summary.leader = leader.front();
        commits_.reply_when_safe(asker.link, encode(Reply(std::move(summary))));
        return false;
    });
    return kRepliesItself;
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const UsageRequest& request) {
    const auto cursor =
        std::make_shared<UsageCursor>(state(), request, asker.caller.user.name, now());
    in_stretches_with_schedule(asker, [cursor, link = asker.link, this] {
        const bool has_more = cursor->go_on(state(), now());
        if (!has_more)
            commits_.reply_when_safe(link, encode(Reply(cursor->take_report(state(), now()))));
        return has_more;
    });
    return kRepliesItself;
}

History ControllerServer::handle(const Asker& /*asker*/, const HistoryRequest& request) {
    return history_of(state(), request.job);
}

EventPage ControllerServer::handle(const Asker& asker, const EventsRequest& request) {
    return find_events(state(), asker.caller, request);
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const LatestEventsRequest& request) {
    const auto search = std::make_shared<LatestEvents>(state(), asker.caller, request);
    in_stretches(asker, [search, link = asker.link, this] {
        const bool has_more = search->go_on(state());
        if (!has_more) commits_.reply_when_safe(link, encode(Reply(search->take_page(state()))));
        return has_more;
    });
    return kRepliesItself;
}

StepPage ControllerServer::handle(const Asker& asker, const StepsRequest& request) {
    return find_steps(state(), asker.caller, request);
}

Payload ControllerServer::handle(const Asker& asker, const PayloadRequest& request) {
    return payload_for(state(), asker.caller, request.job);
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const CheckRequest& request) {
    host_.start_user_helper(asker.link, {.user = asker.caller.user, .check = request});
    return kRepliesItself;
}

std::optional<PreparedJob> ControllerServer::handle(const Asker& asker,
                                                    const PrepareRequest& request) {
    // A retry must find its job even if the checks would refuse the script by now.
    if (const auto earlier = host_.store().submitted_with(asker.caller.user.uid, request.key))
        return PreparedJob{.earlier = *earlier};
    host_.start_user_helper(asker.link, {.user = asker.caller.user, .prepare = request});
    return kRepliesItself;
}

TokenReply ControllerServer::handle(const Asker& asker, const TokenRequest& request) {
    constexpr std::size_t kIdLength = 8;
    const std::string id = random_token().substr(0, kIdLength);
    const std::string secret = formatted("berth_{}_{}{}", id, random_token(), random_token());
    TokenReply reply = manage_tokens(state(), asker.caller, request,
                                     {.id = id, .digest = tls::digest(secret)}, now());
    if (request.action == TokenRequest::Action::issue) reply.secret = secret;
    return reply;
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const Delegated& request) {
    const Token token = find_token(state(), tls::digest(request.token), now());
    with_caller(asker.request, token.owner, {}, [=, this](const Caller& owner) {
        auto inner = decode<Request>(request.request);
        require_token_may_send(token, inner);
        serve({.link = asker.link,
               .caller = caller_for_token(state(), token, owner, asker.caller),
               .bytes = request.request.size(),
               .request = asker.request},
              inner);
    });
    return kRepliesItself;
}

}  // namespace berth::controller
