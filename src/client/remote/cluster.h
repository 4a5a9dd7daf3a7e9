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
    ActReply act(const ActRequest& request) override;
    ClusterView describe() override;
    Explanation explain(const JobRef& job) override;
    std::unique_ptr<JobFeed> watch(const WatchRequest& request) override;
    LogSource* log_source() override { return this; }
    std::string site_option() const override;

    ClusterView describe_load() override { return describe(); }
    History history(const JobRef& /*job*/) override { return {}; }
    Receipt try_out(const JobSpec& /*spec*/, const Findings& /*findings*/) override { refuse(); }
    Preview preview(const JobSpec& /*spec*/) override { refuse(); }
    Findings change(const ChangeRequest& /*request*/) override { refuse(); }
    UsageReport usage_report(const UsageRequest& /*request*/) override { refuse(); }
    Done administer(const AdminRequest& /*request*/) override { refuse(); }
    Ticket ticket(const JobRef& /*job*/) override { refuse(); }
    LogPiece read_log(const LogRequest& /*request*/) override { refuse(); }
    std::string check(const CheckRequest& /*request*/) override { refuse(); }
    TokenReply tokens(const TokenRequest& /*request*/) override { refuse(); }

    Shell& shell() { return shell_; }
    Driver& driver() { return *driver_; }
    const Receipts& receipts() const { return receipts_; }
    // How many times this process has acted on jobs, after which a change is due.
    int actions() const { return actions_; }

private:
    std::vector<LogPiece> read(const std::vector<LogFile>& files) override;
    std::vector<JobView> named_jobs(const std::vector<JobRef>& refs);
    void add_finished(JobId id, std::vector<JobView>& views);
    JobView completed(JobView view);
    std::optional<Error> act_on(Verb verb, const JobRef& job, const std::vector<JobView>& views);
    [[noreturn]] void refuse() const;

    SiteView site_;
    Shell shell_;
    std::unique_ptr<Driver> driver_;
    Receipts receipts_;
    std::map<JobId, std::vector<JobView>>
        finished_;  // by submission, so that each is looked up once
    int actions_ = 0;
};

// feed.cpp
std::unique_ptr<JobFeed> polling_feed(ForeignCluster& cluster, JobRef job);

}  // namespace berth::remote
