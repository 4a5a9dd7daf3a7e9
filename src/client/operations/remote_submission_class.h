// The class behind remote_submission.h, for the files that share its work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/checks/check.h"
#include "client/operations/observer.h"
#include "client/remote/cluster.h"
#include "client/remote/job_wrapper.h"
#include "dialects/translate/translate.h"

namespace berth::operations {

class RemoteSubmission {
public:
    RemoteSubmission(remote::ForeignCluster& cluster, const Settings& options, const Script& script,
                     const Observer& observer);

    Receipt submit(const std::optional<Snapshot>& earlier);
    Findings check();
    std::string session_code(Session session, std::optional<JobRef> job);

private:
    void refuse_without_wrapper() const;
    Receipt send_with_snapshot();
    Receipt send();
    Origin origin_there();
    void admit_by_site();
    void sync_files();
    std::vector<Target> possible_targets() const;
    void add_checks();
    std::vector<remote::WrapperPart> wrapper_parts() const;
    Environment variables_for(const TranslatedScript& translation) const;
    Streams logs_there(const TranslatedScript& translation) const;
    TranslatedScript translated(std::vector<JobId> awaited_arrays);
    void merge_findings(const TranslatedScript& translation);
    void refuse_lost_dependency(const TranslatedScript& translation) const;

    // remote_images.cpp
    void sync_image();
    void fetch_images_there();

    // remote_sessions.cpp
    Strings in_container(const Strings& words);

    remote::ForeignCluster& cluster_;
    remote::Shell& shell_;
    const Settings& options_;
    const Script& script_;
    const Observer& observer_;
    SiteView view_;
    bool syncs_;
    bool has_pyxis_ = false;
    Findings findings_;
    Origin origin_;
    Draft draft_;
    checks::Checker checker_;
    Submission submission_;
};

}  // namespace berth::operations
