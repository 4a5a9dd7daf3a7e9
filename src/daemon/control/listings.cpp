// Sends lists of jobs a page at a time, so that a long one is never whole in memory, its reader
// works while it is being made, and others are served in between.
#include "codec/codec.h"
#include "controller/controller.h"
#include "controller/job_cursor.h"
#include "controller/outlook.h"
#include "daemon/control/server.h"

namespace berth {
namespace {

// A page ends at whichever comes first. It then fits the CPU's cache, and is far below the largest
// frame.
constexpr std::size_t kJobsPerPage = 64;
constexpr std::size_t kBytesPerPage = std::size_t{4} << 20U;
constexpr Seconds kLongestSilence{5};

// The part of a job that has no small bound.
std::size_t rough_size(const JobView& view) {
    const JobSpec& spec = view.spec();
    const std::size_t ranges = spec.array.ranges.size() + view.job.tasks.ranges.size();
    return (2 * spec.program.command.size()) + (16 * ranges) +
           (64 * spec.dependency.operands.size());
}

}  // namespace

class Pager {
public:
    using Complete = std::function<void(std::vector<JobView>&, bool is_last)>;

    // `complete` has each page's jobs just before `send` has its encoding.
    Pager(const std::string& cluster, Complete complete, std::function<void(std::string)> send)
        : reply_(JobPage{.cluster = cluster}),
          complete_(std::move(complete)),
          send_(std::move(send)) {}

    void add(JobView view) {
        if (page().jobs.size() == kJobsPerPage || bytes_ > kBytesPerPage) turn(true);
        bytes_ += rough_size(view);
        page().jobs.push_back(std::move(view));
    }

    void add(BriefJob brief) {
        if (page().briefs.size() == JobCursor::kStretch) turn(true);
        page().briefs.push_back(std::move(brief));
    }

    bool has_jobs() { return !page().jobs.empty(); }

    void turn(bool more) {
        page().more = more;
        complete_(page().jobs, !more);
        send_(encode(reply_));
        page().jobs.clear();
        page().briefs.clear();
        page().cluster.clear();
        bytes_ = 0;
    }

private:
    JobPage& page() { return std::get<JobPage>(reply_); }

    Reply reply_;
    std::size_t bytes_ = 0;
    Complete complete_;
    std::function<void(std::string)> send_;
};

void ControllerServer::send_jobs(const LinkPtr& link, const Caller& caller,
                                 std::vector<JobView> jobs, bool more_to_come) {
    Pager pager(
        state_->site.name,
        [&](std::vector<JobView>& views, bool) { hide_private_parts(*state_, caller, views); },
        [&](std::string page) { tell(link, std::move(page)); });
    for (JobView& view : jobs) pager.add(std::move(view));
    pager.turn(more_to_come);
}

struct ControllerServer::Listing {
    Listing(ControllerServer& server, LinkPtr to, const Caller& caller, const JobFilter& filter)
        : link(std::move(to)),
          cursor(*server.state_, filter),
          outlook(filter),
          pager(
              server.state_->site.name,
              [&server, caller, this](std::vector<JobView>& views, bool is_last) {
                  outlook.add(*server.state_, views, now(), is_last);
                  hide_private_parts(*server.state_, caller, views);
              },
              [&server, this](std::string page) { server.tell(link, std::move(page)); }),
          recoveries(server.recoveries_) {}

    LinkPtr link;
    JobCursor cursor;
    Outlook outlook;
    Pager pager;
    int recoveries;
    std::optional<Deadline> next_page{kLongestSilence};
};

void ControllerServer::send_listing(const LinkPtr& link, const Caller& caller,
                                    const JobFilter& filter) {
    pacer_.require_room(link);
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
    const std::size_t bytes = listing->cursor.weight() + listing->outlook.weight();
    pacer_.go_on_later(listing->link, bytes, [listing, this] {
        try {
            go_on_with(listing);
        } catch (const Failure& failure) {
            refuse_request(listing->link, failure.error());
        }
    });
}

}  // namespace berth
