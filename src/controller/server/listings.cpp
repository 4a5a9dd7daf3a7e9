// Sends lists of jobs, and the changes to watched jobs.
//
// A list leaves a page at a time. So a long one is never whole in memory, its reader works while it
// is being made, and others are served in between.
#include <map>

#include "controller/core/adoption.h"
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
        : request(asker.request),
          request_bytes(asker.bytes),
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
                  server.commits_.reply_when_safe(request->link, std::move(page));
              }),
          last_page(server.loop_.clock().steady()) {}

    // Sends a stretch of the jobs, but not the last page. Returns whether there may be more.
    bool go_on(ControllerServer& server, const std::set<JobId>& left_out = {}) {
        const auto add = [&](JobView view) {
            is_empty = false;
            if (!left_out.contains(view.job.id)) pager.add(std::move(view));
        };
        const auto add_brief = [&](BriefJob brief) { pager.add(std::move(brief)); };
        const bool has_more = cursor.go_on(server.state(), add, add_brief);
        request->bytes = request_bytes + cursor.weight() + forecaster.weight();

        // No job stays in the pager between turns, since it must be completed from the State that
        // it was read in.
        const SteadyTime time = server.loop_.clock().steady();
        if (has_more && (pager.has_jobs() || time - last_page >= kLongestSilence)) {
            pager.turn(true);
            last_page = time;
        }
        return has_more;
    }

    OpenRequestPtr request;
    std::size_t request_bytes;
    JobCursor cursor;
    Forecaster forecaster;
    Pager pager;
    SteadyTime last_page;
    bool is_empty = true;
};

std::nullopt_t ControllerServer::handle(const Asker& asker, const ListRequest& request) {
    in_stretches(asker, [listing = std::make_shared<Listing>(*this, asker, request.filter), this] {
        const bool has_more = listing->go_on(*this);
        if (!has_more) listing->pager.turn(false);
        return has_more;
    });
    return kRepliesItself;
}

// Changes are sent from the start, between the pages of the job's present state, so none is missed.
std::nullopt_t ControllerServer::handle(const Asker& asker, const WatchRequest& request) {
    const auto entry = state().entries().find(request.job.id);
    if (request.is_session_client && entry != state().entries().end()) {
        const PackedSubmission::Outline& watched = entry->second.submission.outline();
        if (watched.needs_client && watched.brief.owner.uid == asker.caller.user.uid)
            session_clients_.arrived(asker.link, request.job.id);
    }

    const auto listing = std::make_shared<Listing>(*this, asker, JobFilter{.jobs = {request.job}});
    watchers_.add(asker.link, {.job = request.job, .caller = asker.caller});
    in_stretches(asker, [listing, link = asker.link, job = request.job, this] {
        Watchers::Watch& watch = watchers_.of(link);
        const bool has_more = listing->go_on(*this, watch.changed);
        if (has_more) return true;

        const bool unfinished = is_unfinished(state(), job);
        watch.is_being_listed = false;
        watch.changed.clear();
        if (!unfinished) watchers_.remove(link);
        // A command that was waiting for its job at a restore may be back before the job's node is.
        if (listing->is_empty && may_yet_be_adopted(state(), job.id, now()))
            fail(error_about(job, Code::try_again,
                             "is not known yet, since the state was restored"));
        if (listing->is_empty) fail(no_such_job(job));
        listing->pager.turn(unfinished);
        return false;
    });
    return kRepliesItself;
}

void ControllerServer::send_changes(const std::vector<JobView>& changes) {
    std::map<LinkPtr, std::vector<JobView>> news;
    for (const JobView& view : changes) {
        for (const LinkPtr& link : watchers_.links_for(view.job)) news[link].push_back(view);
    }

    for (auto& [link, views] : news) {
        Watchers::Watch& watch = watchers_.of(link);
        for (const JobView& view : views) {
            if (watch.is_being_listed) watch.changed.insert(view.job.id);
        }
        const bool has_more = watch.is_being_listed || is_unfinished(state(), watch.job);
        send_jobs(link, watch.caller, std::move(views), has_more);
        if (!has_more) watchers_.remove(link);
    }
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
