// Which jobs `berth queue` lists.
#pragma once

#include <optional>
#include <vector>

#include "dialects/options/settings.h"
#include "protocol/messages/requests.h"

namespace berth::cli {

class QueueFilter {
public:
    // From --all, --name, --state, --since and --until.
    explicit QueueFilter(const Settings& options);

    // What to ask a cluster for. A foreign one may answer with more.
    const JobFilter& request() const { return request_; }
    std::vector<JobView> accepted(std::vector<JobView> jobs) const;

private:
    bool accepts(const JobView& view) const;

    JobFilter request_;
    std::optional<Instant> until_;
    bool must_be_held_if_pending_ = false;
};

}  // namespace berth::cli
