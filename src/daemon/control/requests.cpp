// What the controller answers to each kind of request.
#include <algorithm>

#include "base/system.h"
#include "controller/controller.h"
#include "daemon/control/server.h"
#include "wire/codec.h"

namespace berth {
namespace {

// A page ends at whichever comes first, which keeps it far below the largest frame.
constexpr std::size_t kJobsPerPage = 500;
constexpr std::size_t kBytesPerPage = std::size_t{4} << 20U;

// The part of a job that has no small bound.
std::size_t rough_size(const JobView& view) {
    const JobSpec& spec = view.spec();
    const std::size_t ranges = spec.array.ranges.size() + view.job.tasks.ranges.size();
    return (2 * spec.program.command.size()) + (16 * ranges) +
           (64 * spec.dependency.operands.size());
}

}  // namespace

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
        if (page.jobs.empty()) page.jobs.reserve(std::min(jobs.size(), kJobsPerPage));
        bytes += rough_size(view);
        page.jobs.push_back(std::move(view));
    }
    page.more = more_to_come;
    replies.emplace_back(std::move(page));
    return replies;
}

}  // namespace berth
