// A cluster, as the commands see it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/interface.h"
#include "base/layout.h"
#include "model/requests.h"

namespace berth {

// The changes to one job or array.
class JobFeed : public Interface {
public:
    // Empty if nothing came in time. A page without `more` is the last. Across a restart of the
    // controller the feed goes on, and repeats the present state.
    virtual std::optional<JobPage> next(Millis patience) = 0;
    virtual bool connected() const = 0;
    // While it is connected, this becomes readable when there is news.
    virtual int descriptor() const = 0;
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
    virtual ActReply act(const ActRequest& request) = 0;
    virtual ClusterView describe() = 0;
    virtual Explanation explain(const JobRef& job) = 0;
    virtual Books books(const BooksRequest& request) = 0;
    virtual Done administer(const AdminRequest& request) = 0;
    virtual Ticket ticket(const JobRef& job) = 0;
    virtual std::unique_ptr<JobFeed> watch(const WatchRequest& request) = 0;
};

// berth's own controller on this host. Calls wait up to `patience` for one that is restarting.
std::unique_ptr<Cluster> local_cluster(const Home& home, Millis patience = Seconds{5});

}  // namespace berth
