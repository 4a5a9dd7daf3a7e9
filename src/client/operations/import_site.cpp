#include "client/operations/import_site.h"

#include "base/format.h"
#include "client/operations/select_cluster.h"
#include "client/remote/driver.h"
#include "client/remote/import.h"
#include "dialects/dispatch/dispatch.h"

namespace berth::operations {
namespace {

// Slurm comes first, since it ships a pbsnodes of its own.
Dialect scheduler_on(remote::Shell& shell) {
    const std::string found =
        shell.run("for name in scontrol pbsnodes bhosts; do command -v $name && break; done").out;
    if (found.empty())
        fail(Code::unsupported, "no Slurm, PBS or LSF is on PATH",
             "run this on the cluster's login node, add --site for one behind ssh, or name a "
             "slurm.conf");
    if (contains(found, "scontrol")) return Dialect::slurm;
    return contains(found, "pbsnodes") ? Dialect::pbs : Dialect::lsf;
}

}  // namespace

remote::Import import_site(const Settings& settings, const std::string& source) {
    const bool names_scheduler = is_among(source, {"slurm", "pbs", "lsf"});
    if (!source.empty() && !names_scheduler) return remote::import_slurm_conf(source);

    const auto site = named_site(settings);
    remote::Shell shell(site ? site->route : Route{"the scheduler"},
                        site ? site->site.engine.timeout : Engine{}.timeout, true);
    Dialect kind = site ? site->site.engine.kind : Dialect::berth;
    if (names_scheduler) kind = parse_dialect(source);
    if (kind == Dialect::berth) kind = scheduler_on(shell);

    remote::Import import = remote::driver_for(kind, shell)->import();
    if (import.nodes.empty() || import.queues.empty()) {
        fail(Code::refused,
             formatted("{} lists no {}, so there is no site to import", title_of(kind),
                       import.nodes.empty() ? "nodes" : "queues"),
             "see whether the scheduler's own commands list any");
    }
    return import;
}

}  // namespace berth::operations
