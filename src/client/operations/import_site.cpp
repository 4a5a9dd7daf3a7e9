// berth site import.
#include "client/remote/import.h"

#include "apps/berth/console.h"
#include "apps/berth/foreign/commands.h"
#include "client/operations/select_cluster.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/remote/driver.h"
#include "dialects/dispatch/dispatch.h"
#include "os/files.h"

namespace berth {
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

remote::Import import_from(const Settings& settings, const std::string& source) {
    const bool names_scheduler = is_among(source, {"slurm", "pbs", "lsf"});
    if (!source.empty() && !names_scheduler) return remote::import_slurm_conf(source);
    const auto site = named_site(settings);
    remote::Shell shell(site ? site->route : Route{"the scheduler"},
                        site ? site->site.engine.timeout : Engine{}.timeout, true);
    Dialect kind = site ? site->site.engine.kind : Dialect::berth;
    if (names_scheduler) kind = parse_dialect(source);
    return remote::driver_for(kind == Dialect::berth ? scheduler_on(shell) : kind, shell)->import();
}

}  // namespace

int import_site(const Settings& settings, const std::string& source) {
    const auto path = settings.text("output");
    if (path && exists(*path))
        fail(Code::conflict, in_quotes(*path) + " is there already", "name another file");
    remote::Import import = import_from(settings, source);
    const std::string text = remote::site_file_from(import);
    if (path) {
        make_folders(parent_of(resolve_path(current_folder(), *path)), 0777);
        write_file(*path, text, 0644);
    }
    print(path ? formatted("wrote {}: {} and {}\n", shell_quoted(*path),
                           counted(std::ssize(import.nodes), "node"),
                           counted(std::ssize(import.queues), "queue"))
               : text);
    for (const auto& item : import.left)
        print_error(formatted("berth: not carried over: {}\n", printable(item)));
    return 0;
}

}  // namespace berth
