// Sends lists of jobs, and the changes to watched jobs.
//
// A list leaves a page at a time. So a long one is never whole in memory, its reader works while it
// is being made, and others are served in between.
#include <algorithm>

#include "controller/core/controller.h"
#include "controller/core/forecast.h"
#include "controller/core/job_cursor.h"
#include "controller/server/pager.h"
#include "controller/server/server.h"

namespace berth::controller {
namespace {

// Even an empty page shows a command that its filter is still being worked through.
constexpr Seconds kLongestSilence{5};

// A search by name leaves such a job out, or its command line could be guessed letter by letter.
bool has_hidden_name(const JobView& view) {
    return view.restricted && view.spec().is_defaulted(DefaultedField::name);
}

}  // namespace

struct ControllerServer::Listing {
    Listing(ControllerServer& server, const Asker& asker, const JobFilter& filter)
        : link(asker.link),
          cursor(server.state(), filter),
          forecaster(filter),
          pager(
              server.state().site().name,
              [&server, caller = asker.caller, by_name = !filter.names.empty(), this](
                  std::vector<JobView>& views, bool is_last) {
                  forecaster.add(server.state(), views, server.now(), is_last);
                  hide_private_parts(server.state(), caller, views);
                  if (by_name) std::erase_if(views, has_hidden_name);
              },
              [&server, this](std::string page) {
                  server.commits_.reply_when_safe(link, std::move(page));
              }),
          rollbacks(server.commits_.rollbacks()),
          last_page(server.loop_.clock().steady()) {}

    LinkPtr link;
    JobCursor cursor;
    Forecaster forecaster;
    Pager pager;
    int rollbacks;
    SteadyTime last_page;
};

std::nullopt_t ControllerServer::handle(const Asker& asker, const ListRequest& request) {
    rate_limiter_.require_room(asker.link);
    continue_listing(std::make_shared<Listing>(*this, asker, request.filter));
    return kRepliesItself;
}

void ControllerServer::continue_listing(const std::shared_ptr<Listing>& listing) {
    if (listing->rollbacks != commits_.rollbacks()) {
        // The pages so far may show what has been undone, so the command must ask again.
        listing->link->hang_up();
        return;
    }

    const auto add = [&](auto job) { listing->pager.add(std::move(job)); };
    const bool has_more = listing->cursor.go_on(state(), add, add);
    // No job stays in the pager between turns, since it must be completed from the State that it
    // was read in.
    const SteadyTime time = loop_.clock().steady();
    if (!has_more || listing->pager.has_jobs() || time - listing->last_page >= kLongestSilence) {
        listing->pager.turn(has_more);
        listing->last_page = time;
    }
    if (!has_more) return;

    const std::size_t bytes = listing->cursor.weight() + listing->forecaster.weight();
    rate_limiter_.go_on_later(listing->link, bytes, [listing, this] {
        const auto error = commits_.run([&] { continue_listing(listing); });
        if (error) refuse(listing->link, *error);
    });
}

std::nullopt_t ControllerServer::handle(const Asker& asker, const WatchRequest& request) {
    auto jobs = list_jobs(state(), {.jobs = {request.job}});
    if (jobs.empty()) fail(no_such_job(request.job));
    const bool unfinished = is_unfinished(state(), request.job);
    if (unfinished) watchers_[asker.link] = {.job = request.job, .caller = asker.caller};

    const Submission& watched = *jobs.front().submission;
    if (request.is_session_client && watched.spec.needs_client() &&
        watched.owner.uid == asker.caller.user.uid)
        session_clients_.arrived(asker.link, watched.id);
    send_jobs(asker.link, asker.caller, std::move(jobs), unfinished);
    return kRepliesItself;
}

bool ControllerServer::is_watched(const Job& job) const {
    return std::ranges::any_of(
        watchers_, [&](const auto& watcher) { return job.matches(watcher.second.job); });
}

void ControllerServer::send_changes(const std::vector<JobView>& changes) {
    std::vector<LinkPtr> finished;
    for (const auto& [link, watch] : watchers_) {
        std::vector<JobView> watched;
        for (const JobView& view : changes) {
            if (view.job.matches(watch.job)) watched.push_back(view);
        }
        if (watched.empty()) continue;

        const bool unfinished = is_unfinished(state(), watch.job);
        send_jobs(link, watch.caller, std::move(watched), unfinished);
        if (!unfinished) finished.push_back(link);
    }
    for (const LinkPtr& link : finished) watchers_.erase(link);
}

void ControllerServer::send_jobs(const LinkPtr& link, const Caller& caller,
                                 std::vector<JobView> jobs, bool more_to_come) {
    Pager pager(
        state().site().name,
        [&](std::vector<JobView>& views, bool) { hide_private_parts(state(), caller, views); },
        [&](std::string page) { commits_.reply_when_safe(link, std::move(page)); });
    for (JobView& view : jobs) pager.add(std::move(view));
    pager.turn(more_to_come);
}

}  // namespace berth::controller
