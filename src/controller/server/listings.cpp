// Sends lists of jobs, and the changes to watched jobs.
//
// A list leaves a page at a time. So a long one is never whole in memory, its reader works while it
// is being made, and others are served in between.
#include <algorithm>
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

bool has_unsent_change(const State& state, const JobRef& job) {
    return std::ranges::any_of(state.effects().changes,
                               [&](const JobView& changed) { return changed.job.matches(job); });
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
              [&server, caller = asker.caller,
               by_name = !filter.names.empty()](std::vector<JobView>& page) {
                  hide_private_parts(server.state(), caller, page);
                  if (by_name) std::erase_if(page, has_hidden_name);
              },
              [&server, this](std::string page) {
                  server.commits_.reply_when_safe(request->link, std::move(page));
              }),
          last_page(server.loop_.clock().steady()) {}

    // Sends a stretch of the jobs, but not the last page. Returns whether there may be more.
    bool go_on(ControllerServer& server, const std::set<JobId>& left_out = {}) {
        if (views.empty()) read_batch(server.state());
        const bool is_incomplete =
            forecaster.go_on(server.state(), views, server.now(), !has_more_to_read);
        if (!is_incomplete) page_batch(left_out);
        request->bytes = request_bytes + cursor.weight() + forecaster.weight();

        const bool has_more = is_incomplete || has_more_to_read;
        const SteadyTime time = server.loop_.clock().steady();
        if (has_more && (pager.has_jobs() || time - last_page >= kLongestSilence)) {
            pager.turn(true);
            last_page = time;
        }
        return has_more;
    }

    void read_batch(State& state) {
        has_more_to_read = cursor.go_on(
            state, [&](JobView view) { views.push_back(std::move(view)); },
            [&](BriefJob brief) { briefs.push_back(std::move(brief)); });
        is_empty = is_empty && views.empty();
    }

    // In the order in which the jobs were read.
    void page_batch(const std::set<JobId>& left_out) {
        auto brief = briefs.begin();
        for (JobView& view : views) {
            for (; brief != briefs.end() && brief->id < view.job.submission; ++brief)
                pager.add(std::move(*brief));
            if (!left_out.contains(view.job.id)) pager.add(std::move(view));
        }
        for (; brief != briefs.end(); ++brief) pager.add(std::move(*brief));
        views.clear();
        briefs.clear();
    }

    OpenRequestPtr request;
    std::size_t request_bytes;
    JobCursor cursor;
    bool has_more_to_read = true;
    // The batch that has been read. It stays for several turns if it needs a forecast.
    std::vector<JobView> views;
    std::vector<BriefJob> briefs;
    Forecaster forecaster;
    Pager pager;
    SteadyTime last_page;
    bool is_empty = true;
};

std::nullopt_t ControllerServer::handle(const Asker& asker, const ListRequest& request) {
    const auto listing = std::make_shared<Listing>(*this, asker, request.filter);
    in_stretches_with_schedule(asker, [listing, this] {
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
    in_stretches_with_schedule(asker, [listing, link = asker.link, job = request.job, this] {
        Watchers::Watch& watch = watchers_.of(link);
        const bool has_more = listing->go_on(*this, watch.changed);
        if (has_more) return true;

        // The job may have ended since it was read. That change is sent after the next commit.
        const bool expects_changes = is_unfinished(state(), job) || has_unsent_change(state(), job);
        watch.is_being_listed = false;
        watch.changed.clear();
        if (!expects_changes) watchers_.remove(link);
        // A command that was waiting for its job at a restore may be back before the job's node is.
        if (listing->is_empty && may_yet_be_adopted(state(), job.id, now()))
            fail(error_about(job, Code::try_again,
                             "is not known yet, since the state was restored"));
        if (listing->is_empty) fail(no_such_job(job));
        listing->pager.turn(expects_changes);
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
        [&](std::vector<JobView>& views) { hide_private_parts(state(), caller, views); },
        [&](std::string page) { commits_.reply_when_safe(link, std::move(page)); });
    for (JobView& view : jobs) pager.add(std::move(view));
    pager.turn(more_to_come);
}

}  // namespace berth::controller
