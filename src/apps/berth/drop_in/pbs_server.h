// The PBS commands can name a server, and berth's can reach only their own cluster. A request that
// is meant for another cluster must not act on this one's jobs.
#pragma once

#include "apps/berth/drop_in/drop_in.h"

namespace berth::cli {

class PbsServer {
public:
    explicit PbsServer(BerthCluster& cluster) : cluster_(cluster) {}

    const std::string& name() { return view().name; }
    // The name may have a domain and a port, or have been cut short by a listing. No name is ours
    // too.
    bool is_ours(std::string_view server);
    void require_ours(std::string_view server);
    // For "12.server" and "12@server".
    bool has_job_id(std::string_view id);
    // The queue of "queue@server", which is empty for "@server". Fails for another server.
    std::string queue_in(std::string_view destination);

private:
    const ClusterView& view();

    BerthCluster& cluster_;
    std::optional<ClusterView> view_;
};

// Like DropIn::run(), but refuses to go on if PBS_DEFAULT or PBS_SERVER names another server.
int run_as_pbs(const DropIn& command, const Strings& arguments,
               const std::function<int(const CommandLine&, BerthCluster&)>& body);

}  // namespace berth::cli
