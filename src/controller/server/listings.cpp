// Sends lists of jobs a page at a time, so that a long one is never whole in memory, its reader
// works while it is being made, and others are served in between.
#include "controller/core/controller.h"
#include "controller/core/forecast.h"
#include "controller/core/job_cursor.h"
#include "controller/server/pager.h"
#include "controller/server/server.h"
#include "os/clock.h"

namespace berth::controller {
namespace {

constexpr Seconds kLongestSilence{5};

}  // namespace

void ControllerServer::send_jobs(const LinkPtr& link, const Caller& caller,
                                 std::vector<JobView> jobs, bool more_to_come) {
    Pager pager(
        state_->site().name,
        [&](std::vector<JobView>& views, bool) { hide_private_parts(*state_, caller, views); },
        [&](std::string page) { tell(link, std::move(page)); });
    for (JobView& view : jobs) pager.add(std::move(view));
    pager.turn(more_to_come);
}

struct ControllerServer::Listing {
    Listing(ControllerServer& server, LinkPtr to, const Caller& caller, const JobFilter& filter)
        : link(std::move(to)),
          cursor(*server.state_, filter),
          forecaster(filter),
          pager(
              server.state_->site().name,
              [&server, caller, this](std::vector<JobView>& views, bool is_last) {
                  forecaster.add(*server.state_, views, now(), is_last);
                  hide_private_parts(*server.state_, caller, views);
              },
              [&server, this](std::string page) { server.tell(link, std::move(page)); }),
          recoveries(server.recoveries_) {}

    LinkPtr link;
    JobCursor cursor;
    Forecaster forecaster;
    Pager pager;
    int recoveries;
    std::optional<Deadline> next_page{kLongestSilence};
};

void ControllerServer::send_listing(const LinkPtr& link, const Caller& caller,
                                    const JobFilter& filter) {
    rate_limiter_.require_room(link);
    go_on_with(std::make_shared<Listing>(*this, link, caller, filter));
}

void ControllerServer::go_on_with(const std::shared_ptr<Listing>& listing) {
    // Its command asks again.
    if (listing->recoveries != recoveries_) return listing->link->hang_up();
    const auto add = [&](auto job) { listing->pager.add(std::move(job)); };
    if (!listing->cursor.go_on(*state_, add, add)) return listing->pager.turn(false);
    // A job is completed from the State that it was read in. Even an empty page shows the command
    // that it has not been forgotten.
    if (take_if_passed(listing->next_page) || listing->pager.has_jobs()) {
        listing->pager.turn(true);
        listing->next_page = Deadline(kLongestSilence);
    }
    const std::size_t bytes = listing->cursor.weight() + listing->forecaster.weight();
    rate_limiter_.go_on_later(listing->link, bytes, [listing, this] {
        try {
            go_on_with(listing);
        } catch (const Failure& failure) {
            refuse_request(listing->link, failure.error());
        }
    });
}

}  // namespace berth::controller
