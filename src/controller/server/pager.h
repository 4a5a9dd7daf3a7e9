// Gathers jobs into the pages of a listing, and encodes each when it is full.
#pragma once

#include <functional>

#include "controller/core/job_cursor.h"
#include "protocol/codec/codec.h"

namespace berth::controller {

class Pager {
public:
    using Complete = std::function<void(std::vector<JobView>&)>;

    // `complete` is called with each page's jobs, and then `send` with the page's encoding.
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
        complete_(page().jobs);
        send_(encode(reply_));
        page().jobs.clear();
        page().briefs.clear();
        page().cluster.clear();
        bytes_ = 0;
    }

private:
    // A page ends at whichever comes first. It then fits the CPU's cache, and is far below the
    // largest frame.
    static constexpr std::size_t kJobsPerPage = 64;
    static constexpr std::size_t kBytesPerPage = std::size_t{4} << 20U;

    JobPage& page() { return std::get<JobPage>(reply_); }

    Reply reply_;
    std::size_t bytes_ = 0;
    Complete complete_;
    std::function<void(std::string)> send_;
};

}  // namespace berth::controller
