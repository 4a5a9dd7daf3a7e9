// A cluster, as the commands see it. `Cluster` is what any scheduler can do, whether berth, Slurm,
// PBS or LSF. `BerthCluster` adds what only berth's own controller can do.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/interface.h"
#include "config/layout/layout.h"
#include "protocol/messages/requests.h"

namespace berth {

class Subscription;

// The changes to one job or array.
class JobFeed : public Interface {
public:
    // Empty if nothing came in time. A page without `more` is the last. Across a restart of the
    // controller the feed goes on, and repeats the present state.
    virtual std::optional<JobPage> next(Millis timeout) = 0;
    virtual bool connected() const = 0;
    // While it is connected, this becomes readable when there is news.
    virtual int descriptor() const = 0;
    // What to tell the user when the feed has not been connected for a while.
    virtual std::string outage() const = 0;
};

// Reads files that this host may not see.
class LogSource : public Interface {
public:
    // A piece of each file, from its offset. An offset below 0 counts from the end. A missing file
    // is empty.
    virtual std::vector<LogPiece> read(const std::vector<LogFile>& files) = 0;
};

// Each call fails with Code::unreachable if the cluster does not answer.
class Cluster : public Interface {
public:
    virtual Receipt submit(const JobSpec& spec, const Payload& payload,
                           const Findings& findings) = 0;
    virtual ActReply act(const ActRequest& request) = 0;

    virtual JobPage list(const JobFilter& filter) = 0;
    // Like list(), for a list that may be too long to hold. No job comes twice, and there is at
    // least one page.
    virtual void each_page(const JobFilter& filter, const std::function<void(JobPage)>& take) {
        take(list(filter));
    }
    virtual Explanation explain(const JobRef& job) = 0;
    // Fails if there is no such job.
    virtual TaskSummary summarise_tasks(const TasksRequest& request);
    virtual std::unique_ptr<JobFeed> watch(const WatchRequest& request) = 0;

    virtual SiteView site() = 0;
    virtual ClusterView describe() = 0;
    // Like describe(), with each queue's counts of jobs where the scheduler gives them.
    virtual ClusterView describe_load() = 0;

    // Null where jobs' output is simply in this host's files.
    virtual LogSource* log_source() { return nullptr; }
    // What to append to a suggested command so that it is about this cluster: " --site hpc".
    virtual std::string site_option() const { return {}; }
};

class BerthCluster : public Cluster {
public:
    using TakePage = std::function<void(JobPage page, bool is_first)>;

    // The request with the site's defaults, and the kinds of node that it may get.
    virtual Preview preview(const JobSpec& spec) = 0;
    // Refuses what submit() would, and queues nothing.
    virtual Receipt try_out(const JobSpec& spec, const Findings& findings) = 0;
    virtual Findings change(const ChangeRequest& request) = 0;
    virtual Receipt rerun(const RerunRequest& request) = 0;
    virtual void keep_snapshot(const KeepSnapshotRequest& request) = 0;
    virtual Done administer(const AdminRequest& request) = 0;

    // Like list(), a page at a time. After a lost connection it begins again with a first page.
    virtual void list_in_pages(const JobFilter& filter, const TakePage& take) = 0;
    // Returns once the parts that were asked for have come. The subscription takes the connection.
    virtual std::unique_ptr<Subscription> subscribe(const SubscribeRequest& request) = 0;
    virtual FinishedPage finished(const FinishedRequest& request) = 0;
    virtual History history(const JobRef& job) = 0;
    // Fills in the steps of the view's attempt.
    virtual void add_steps(JobView& view) = 0;
    virtual StepPage steps(const StepsRequest& request) = 0;
    virtual Payload payload(const JobRef& job) = 0;
    virtual EventPage events(const EventsRequest& request) = 0;
    virtual EventPage latest_events(const LatestEventsRequest& request) = 0;
    virtual UsageReport usage_report(const UsageRequest& request) = 0;
    virtual Ticket ticket(const JobRef& job) = 0;
    // A token is issued with all the rights that are asked for, or not at all.
    virtual TokenReply tokens(const TokenRequest& request) = 0;
    // Whether any call has succeeded so far, which shows that the controller accepts the caller.
    virtual bool has_answered() const = 0;

    // For the web server, which cannot read users' files: the controller does so as the user.
    virtual LogPiece read_log(const LogRequest& request) = 0;
    virtual std::string check(const CheckRequest& request) = 0;
    virtual PreparedJob prepare(const PrepareRequest& request) = 0;
    // A job is queued only once for each of a user's keys.
    virtual Receipt submit_with_key(const std::string& key, const PreparedJob& job) = 0;
};

// `tell` is given the reason, once, when the controller keeps this program waiting. At first nobody
// is told.
void report_delays_to(void (*tell)(std::string_view reason));

constexpr Millis kRestartTimeout{5000};

// berth's own controller on this host. Calls wait up to `timeout` for one that is restarting. With
// the usual timeout, they wait longer for a standby that is to take over.
std::unique_ptr<BerthCluster> local_cluster(const Home& home, Millis timeout = kRestartTimeout);
// The same controller, asked with the rights of the token's owner.
std::unique_ptr<BerthCluster> delegated_cluster(const Home& home, std::string token);

}  // namespace berth
