// A cluster, as the commands see it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/interface.h"
#include "config/layout/layout.h"
#include "protocol/messages/requests.h"

namespace berth {

// The changes to one job or array.
class JobFeed : public Interface {
public:
    // Empty if nothing came in time. A page without `more` is the last. Across a restart of the
    // controller the feed goes on, and repeats the present state.
    virtual std::optional<JobPage> next(Millis timeout) = 0;
    virtual bool connected() const = 0;
    // While it is connected, this becomes readable when there is news.
    virtual int descriptor() const = 0;
    // For the user, when it has not been connected for a while.
    virtual std::string outage() const = 0;
};

// Reads files that this host may not see.
class LogSource : public Interface {
public:
    // A piece of each, from its offset; below 0, from the end. A missing file is empty.
    virtual std::vector<LogPiece> read(const std::vector<LogFile>& files) = 0;
};

// Each call fails with Code::unreachable if the cluster does not answer.
class Cluster : public Interface {
public:
    virtual Receipt submit(const JobSpec& spec, const Payload& payload,
                           const Findings& findings) = 0;
    // Refuses what submit() would, and queues nothing.
    virtual Receipt try_out(const JobSpec& spec, const Findings& findings) = 0;
    virtual Preview preview(const JobSpec& spec) = 0;
    virtual SiteView site() = 0;
    virtual Findings change(const ChangeRequest& request) = 0;
    virtual JobPage list(const JobFilter& filter) = 0;
    // The same, a page at a time. After a lost connection it begins again with a first page.
    using TakePage = std::function<void(JobPage page, bool is_first)>;
    virtual void list_in_pages(const JobFilter& filter, const TakePage& take) {
        take(list(filter), true);
    }
    virtual ActReply act(const ActRequest& request) = 0;
    virtual ClusterView describe() = 0;
    // The same, with each queue's counts.
    virtual ClusterView describe_load() = 0;
    virtual Explanation explain(const JobRef& job) = 0;
    virtual UsageReport usage_report(const UsageRequest& request) = 0;
    virtual Done administer(const AdminRequest& request) = 0;
    virtual Ticket ticket(const JobRef& job) = 0;
    virtual std::unique_ptr<JobFeed> watch(const WatchRequest& request) = 0;
    virtual History history(const JobRef& job) = 0;
    virtual LogPiece read_log(const LogRequest& request) = 0;
    virtual std::string check(const CheckRequest& request) = 0;
    virtual TokenReply tokens(const TokenRequest& request) = 0;
    // Null where jobs' output is simply in this host's files.
    virtual LogSource* log_source() { return nullptr; }
    // What a command must have at its end to be about this cluster.
    virtual std::string site_option() const { return {}; }
};

// berth's own controller on this host. Calls wait up to `timeout` for one that is restarting.
std::unique_ptr<Cluster> local_cluster(const Home& home, Millis timeout = Seconds{5});
// The same, with the rights of the token's owner.
std::unique_ptr<Cluster> delegated_cluster(const Home& home, std::string token);

}  // namespace berth
