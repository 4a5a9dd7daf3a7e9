#include "apps/berth/drop_in/pbs_server.h"

#include "base/format.h"
#include "os/environment.h"
#include "os/system.h"

namespace berth::cli {

const ClusterView& PbsServer::view() {
    if (!view_) view_ = cluster_.describe();
    return *view_;
}

bool PbsServer::is_ours(std::string_view server) {
    const std::string_view host = server.substr(0, server.find_first_of(".:"));
    return host.empty() || view().name.starts_with(host) ||
           is_among(host, {view().host, host_name(), "localhost"}) ||
           find_named(view().controllers, host) != nullptr;
}

void PbsServer::require_ours(std::string_view server) {
    if (is_ours(server)) return;
    fail({.code = Code::unreachable,
          .message = formatted("{} is not this cluster, which is {}", in_quotes(server), name()),
          .fix = "leave the server's name out; berth's own commands reach others with --site",
          .value = std::string(server)});
}

bool PbsServer::has_job_id(std::string_view id) {
    const auto [job, server, has_server] = cut(id, '@');
    return is_ours(cut(job, '.').after) && is_ours(server);
}

std::string PbsServer::queue_in(std::string_view destination) {
    const auto [queue, server, has_server] = cut(destination, '@');
    require_ours(server);
    return std::string(queue);
}

int run_as_pbs(const DropIn& command, const Strings& arguments,
               const std::function<int(const CommandLine&, BerthCluster&)>& body) {
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const char* name = own_variable("PBS_DEFAULT").empty() ? "PBS_SERVER" : "PBS_DEFAULT";
        try {
            PbsServer(cluster).require_ours(own_variable(name));
        } catch (const Failure& failure) {
            if (!failure.error().value.empty())
                failure.error().fix = formatted("to use this cluster: unset {}", name);
            throw;
        }
        return body(line, cluster);
    });
}

}  // namespace berth::cli
