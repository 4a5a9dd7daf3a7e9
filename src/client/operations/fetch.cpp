#include "client/operations/fetch.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/paths.h"
#include "client/operations/jobs.h"
#include "client/operations/select_cluster.h"
#include "client/remote/cluster.h"
#include "client/remote/transfer.h"
#include "os/files.h"

namespace berth::operations {
namespace {

SiteView site_of(const JobRef& job, const Settings& settings) {
    if (auto site = named_site(settings)) return std::move(*site);
    const Strings sites = remote::Receipts::sites_with(job.id);
    if (sites.size() == 1) return site_called(sites[0]);
    fail(Code::usage,
         formatted("job {} was sent to {} from here", job.id,
                   sites.empty() ? "no site" : "several sites"),
         sites.empty() ? "name its site with --site"
                       : "add --site with one of: " + join(sites, ", "));
}

void fetch_logs(const std::vector<JobView>& tasks, const std::string& there,
                const std::string& here, remote::Shell& shell) {
    std::set<std::string> seen;
    for (const JobView& task : tasks) {
        const Logs logs = task.job.attempt.logs.value_or(Logs{});
        for (const auto& [path, suffix] :
             {std::pair(logs.output.path, "out"), {logs.error.path, "err"}}) {
            if (path.empty() || path.starts_with("/dev/") || is_inside(path, there) ||
                seen.contains(path))
                continue;
            seen.insert(path);

            const bool is_berths = is_inside(path, shell.remote_user().state_folder);
            remote::pull_file(
                path,
                resolve_path(here, is_berths
                                       ? formatted("berth-{}.{}", task.job.ref().text(), suffix)
                                       : base_name(path)),
                shell);
        }
    }
}

}  // namespace

Fetched fetch(const JobRef& job, const Strings& paths, const Settings& settings) {
    SiteView site = site_of(job, settings);
    if (site.route.ssh.empty())
        fail(
            Code::unsupported,
            formatted("{} is not reached over ssh, so its files are here already", site.route.name),
            "see where with: berth show");

    remote::ForeignCluster cluster(std::move(site));
    const auto tasks = find_job(cluster, job);

    const auto receipt = cluster.receipts().find(job.id);
    const std::string there =
        receipt ? receipt->spec.program.folder : tasks[0].spec().submit_folder;
    const std::string usual = receipt ? receipt->spec.submit_folder : formatted("berth-{}", job.id);
    const std::string here = resolve_path(current_folder(), settings.text("to").value_or(usual));

    for (const auto& path : paths) {
        if (path.starts_with('/') || is_among("..", items(path, "/")))
            fail(Code::usage, in_quotes(path) + " is not inside the job's folder",
                 "name it from " + there);
    }

    // If the job started in the home folder or above it, only the named paths are fetched.
    const bool takes_folder =
        !paths.empty() || (!there.empty() && !is_inside(cluster.shell().remote_user().home, there));
    make_folders(here, 0777);
    if (takes_folder) remote::pull_folder(there, paths, here, cluster.shell());
    if (paths.empty()) fetch_logs(tasks, takes_folder ? there : "", here, cluster.shell());

    const bool is_over =
        std::ranges::all_of(tasks, [](const JobView& task) { return task.job.finished(); });
    return {.folder = here, .only_logs = !takes_folder, .job_has_finished = is_over};
}

}  // namespace berth::operations
