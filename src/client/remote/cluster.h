// A Slurm, PBS or LSF cluster, behind the interface that the commands use.
#pragma once

#include "client/connection/cluster.h"
#include "client/remote/driver.h"
#include "client/remote/receipts.h"

namespace berth::remote {

class ForeignCluster final : public Cluster, private LogSource {
public:
    // Connects at the first call that needs to.
    explicit ForeignCluster(SiteView site, bool may_prompt = true);

    // `payload.script` is in the scheduler's dialect, and `spec` as Receipts keeps it.
    Receipt submit(const JobSpec& spec, const Payload& payload, const Findings& findings) override;
    SiteView site() override { return site_; }
    // Heeds `jobs`, one of `users`, `states` and `finished_since`.
    JobPage list(const JobFilter& filter) override;
    // Cancels, holds or releases, requeues on Slurm, and refuses the other verbs.
    ActReply act(const ActRequest& request) override;
    ClusterView describe() override;
    ClusterView describe_load() override { return describe(); }
    Explanation explain(const JobRef& job) override;
    std::unique_ptr<JobFeed> watch(const WatchRequest& request) override;
    LogSource* log_source() override { return this; }
    std::string site_option() const override;

    Shell& shell() { return shell_; }
    Driver& driver() { return *driver_; }
    const Receipts& receipts() const { return receipts_; }
    // What the user must know of the last submission although it succeeded; mostly nothing.
    const std::string& sending_warning() const { return sending_warning_; }
    // How many times this process has acted on jobs. A feed polls sooner when this grows.
    int actions() const { return actions_; }

private:
    std::vector<LogPiece> read(const std::vector<LogFile>& files) override;
    JobPage listed_jobs(const JobFilter& filter);
    std::vector<JobView> named_jobs(const std::vector<JobRef>& refs);
    void add_finished(JobId id, std::vector<JobView>& views);
    void add_recorded(const Submission& receipt, std::vector<JobView>& views);
    JobView with_receipt(JobView view);
    std::optional<Error> act_on(Verb verb, const JobRef& job, const std::vector<JobView>& views);

    SiteView site_;
    Shell shell_;
    std::unique_ptr<Driver> driver_;
    Receipts receipts_;
    // By submission, so that each finished job is looked up only once.
    std::map<JobId, std::vector<JobView>> finished_;
    int actions_ = 0;
    std::optional<JobId> submitted_;  // the last job that this process has submitted
    std::string sending_warning_;
};

// feed.cpp
std::unique_ptr<JobFeed> polling_feed(ForeignCluster& cluster, JobRef job);

}  // namespace berth::remote
