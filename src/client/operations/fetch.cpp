// berth fetch.
#include <algorithm>
#include <limits>
#include <set>

#include "apps/berth/console.h"
#include "apps/berth/foreign/commands.h"
#include "client/operations/select_cluster.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/remote/cluster.h"
#include "client/remote/transfer.h"
#include "os/files.h"

namespace berth {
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
                !seen.insert(path).second)
                continue;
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

int fetch_command(const CommandLine& line) {
    require_operands(line, 1, std::numeric_limits<std::size_t>::max());
    const JobRef job = parse_job(line.operands.front());
    SiteView site = site_of(job, line.settings);
    if (site.route.ssh.empty())
        fail(
            Code::unsupported,
            formatted("{} is not reached over ssh, so its files are here already", site.route.name),
            "see where with: berth show");
    remote::ForeignCluster cluster(std::move(site));
    const auto tasks = cluster.list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));

    const auto receipt = cluster.receipts().find(job.id);
    const std::string there =
        receipt ? receipt->spec.program.folder : tasks[0].spec().submit_folder;
    const std::string usual = receipt ? receipt->spec.submit_folder : formatted("berth-{}", job.id);
    const std::string here =
        resolve_path(current_folder(), line.settings.text("to").value_or(usual));
    const Strings paths(line.operands.begin() + 1, line.operands.end());
    for (const auto& path : paths) {
        if (path.starts_with('/') || is_among("..", items(path, "/")))
            fail(Code::usage, in_quotes(path) + " is not inside the job's folder",
                 "name it from " + there);
    }
    // From a job that started at home, only what is asked for.
    const bool takes_folder =
        !paths.empty() || (!there.empty() && !is_inside(cluster.shell().remote_user().home, there));
    make_folders(here, 0777);
    if (takes_folder) remote::pull_folder(there, paths, here, cluster.shell());
    if (paths.empty()) fetch_logs(tasks, takes_folder ? there : "", here, cluster.shell());
    const bool is_over =
        std::ranges::all_of(tasks, [](const JobView& task) { return task.job.finished(); });
    print(formatted("fetched {} of job {} into {}{}\n", takes_folder ? "the files" : "the logs",
                    job.text(), printable(here), is_over ? "" : "; it has not finished"));
    return 0;
}

}  // namespace berth
