// What berth remembers of the jobs that a user has sent to a foreign site, which the scheduler
// there never knew or soon forgets: their findings, their logs, and the folder that they came from.
#pragma once

#include <optional>
#include <string>

#include "protocol/messages/requests.h"

namespace berth::remote {

// In each, `program.folder` is the folder there and `submit_folder` the one here, `submit_host`
// names the site as --site does, and the streams and the array are as the scheduler has them.
class Receipts {
public:
    explicit Receipts(const SiteView& site);

    // A full disk does not undo a submission, so this cannot fail.
    void keep(const Submission& submission) const;
    std::optional<Submission> find(JobId id) const;
    // The last job that was submitted since then under this name, or with none under any.
    std::optional<JobId> latest(const std::string& name, Instant since) const;
    void keep_request(JobId id, const SavedRequest& request) const;
    std::optional<SavedRequest> find_request(JobId id) const;
    // The names of the sites, as the user gave them, that have a job with this id.
    static Strings sites_with(JobId id);

private:
    std::string folder_;
};

}  // namespace berth::remote
